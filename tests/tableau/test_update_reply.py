async def test_the_job_is_found_in_the_json_that_the_help_describes(sandbox, gateway):
    sandbox.faults.update_reply = "json"
    source = sandbox.add_live_source(fact_rows=4)
    table = {"target-schema": "Extract", "target-table": "Entitlement"}
    actions = [{"action": "delete", "condition": True, **table}]
    job_id = await gateway.submit_update("", source.id, request_id="one", actions=actions)
    assert list(sandbox.jobs) == [job_id]
