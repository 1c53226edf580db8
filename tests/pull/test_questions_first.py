import asyncio

from console.pull.questions_first import QuestionsFirst


async def test_work_waits_for_the_last_question():
    questions_first = QuestionsFirst()
    with questions_first.answering():
        with questions_first.answering():
            work = asyncio.create_task(questions_first.give_way())
        await asyncio.sleep(0)
        assert not work.done()
    await work


async def test_a_question_that_never_ends_does_not_stop_the_work():
    questions_first = QuestionsFirst()
    with questions_first.answering():
        done, _ = await asyncio.wait([asyncio.create_task(questions_first.give_way())], timeout=60)
    assert done
