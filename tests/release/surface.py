"""All that a script can rely on, as facts: each has a name and the values that it allows."""

import importlib
import pkgutil
from collections import defaultdict

import click
import msgspec
from msgspec import inspect

import console.client
from console.cli.main import tabops
from console.client.protocol import EVENT_TYPES, Call, Failure, Upload
from console.config.settings import Settings


def surface():
    for module in pkgutil.walk_packages(console.client.__path__, "console.client."):
        importlib.import_module(module.name)
    facts = defaultdict(set)
    for name, value in (*_command("tabops", tabops), *_config(), *_socket()):
        facts[name].add(value)
    return dict(facts)


def as_text(facts):
    return "".join(f"{name}: {' | '.join(sorted(facts[name]))}\n" for name in sorted(facts))


def from_text(text):
    lines = (line.split(": ", 1) for line in text.splitlines())
    return {name: set(values.split(" | ")) for name, values in lines}


def _command(name, command):
    context = click.Context(command)
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    yield name, f"requires {sum(each.required for each in command.params)}"
    for parameter in command.params:
        if parameter in arguments:
            spellings = [f"argument {arguments.index(parameter) + 1}"]
        else:
            spellings = [*parameter.opts, *parameter.secondary_opts]
        for spelling in spellings:
            yield from ((f"{name} {spelling}", value) for value in _parameter(parameter))
    if isinstance(command, click.Group):
        for word in command.list_commands(context):
            yield from _command(f"{name} {word}", command.get_command(context, word))


def _parameter(parameter):
    yield "flag" if getattr(parameter, "is_flag", False) else "value"
    if parameter.multiple or parameter.nargs == -1:
        yield "repeatable"
    if not parameter.required:
        yield "optional"
    if parameter.default and isinstance(parameter.default, str | int | float):
        yield f"default {parameter.default!r}"
    yield from map(repr, getattr(parameter.type, "choices", ()))


def _config():
    for field in inspect.type_info(Settings).fields:
        if field.name != "broken":
            yield from _shape(f"config {field.name}", field.type, is_input=True)


def _socket():
    for call in _descendants(Call):
        yield f"route {call.route()}", f"role {call.role}"
        yield from _shape(f"request {call.route()} $", inspect.type_info(call), is_input=True)
        yield from _shape(f"reply {call.route()} $", inspect.type_info(call.reply_type()))
    yield from _shape("reply /v1/uploads $", inspect.type_info(Upload))
    yield from _shape("error $", inspect.type_info(Failure))
    for name, event in EVENT_TYPES.items():
        yield from _shape(f"event {name} $", inspect.type_info(event))


def _descendants(kind):
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def _shape(name, kind, is_input=False, within=()):
    match kind:
        case inspect.Metadata():
            yield from _shape(name, kind.type, is_input, within)
        case inspect.UnionType():
            for option in kind.types:
                yield from _shape(name, option, is_input, within)
        case inspect.LiteralType():
            yield from ((name, repr(value)) for value in kind.values)
        case inspect.CollectionType():
            yield from _shape(f"{name}[]", kind.item_type, is_input, within)
        case inspect.DictType():
            yield from _shape(f"{name}.*", kind.value_type, is_input, within)
        case inspect.StructType() if kind.cls in within:
            yield name, "object"
        case inspect.StructType():
            yield name, "object"
            for field in kind.fields:
                path = f"{name}.{field.encode_name}"
                yield from _shape(path, field.type, is_input, (*within, kind.cls))
            if is_input:
                yield from _obligations(name, kind.fields)
        case _:
            yield name, type(kind).__name__.removesuffix("Type").lower()


def _obligations(name, fields):
    """A new required key, or another default, would break a script that leaves the key out."""
    required = sorted(field.encode_name for field in fields if field.required)
    yield name, f"requires {', '.join(required) or 'nothing'}"
    for field in fields:
        if isinstance(field.default, str | int | float):
            yield (
                f"{name}.{field.encode_name}",
                f"default {msgspec.json.encode(field.default).decode()}",
            )
