"""What each kind of step does to the columns. Each returns its definition as text.

A step that lacks a part, or has a variant that is not known, raises one of `MISSHAPEN`.
"""

from collections.abc import Callable

from console.documents import names, redact
from console.documents.flows.columns import FlowFields, FlowRows
from console.documents.jsontext import Json, strings
from console.documents.limits import spend
from console.documents.model import Ref, Way

MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError)
Inlets = dict[str, FlowRows]
_COPIES_A_STEP = 8


def _need(rows: FlowRows, refs: list[Ref], way: Way) -> None:
    for ref in refs:
        rows.needs.setdefault(ref, way)


def _move(fields: FlowFields, rows: FlowRows, renames: dict[str, str]) -> str:
    made = {new: fields.add(new, [fields.column(rows, old)]) for old, new in renames.items()}
    rows.columns = {name: ref for name, ref in rows.columns.items() if name not in renames} | made
    return ", ".join(f"{old} to {new}" for old, new in renames.items())


def _rename(fields: FlowFields, rows: FlowRows, node: Json) -> str:
    return _move(fields, rows, {node["columnName"]: node["rename"]})


def _rename_by_rule(fields: FlowFields, rows: FlowRows, node: Json) -> str:
    chosen, operation = node["columnsSelection"], node["columnsOperation"]
    if operation["type"] != "replaceColumnAllSubStringOperation":
        raise ValueError(operation["type"])
    old, new = operation["existingSubString"], operation["newSubString"]
    part = chosen["selectionRule"]["columnNameSubStr"]
    renames = {
        name: name.replace(old, new)
        for name in rows.columns
        if old in name
        and (part in name or name in chosen["includedColumns"])
        and name not in chosen["exemptedColumns"]
    }
    return _move(fields, rows, renames)


def _calculate(fields: FlowFields, rows: FlowRows, node: Json) -> str:
    name, formula = node["columnName"], node["expression"]
    rows.columns[name] = fields.add(name, fields.formula(rows, formula), formula=formula)
    return f"{names.bracketed(name)} = {redact.formula(formula)}"


def _remove(fields: FlowFields, rows: FlowRows, node: Json) -> str:
    for name in node["columnNames"]:
        if name in rows.columns:
            fields.column(rows, name)
            del rows.columns[name]
    return ", ".join(node["columnNames"])


def _keep_only(fields: FlowFields, rows: FlowRows, node: Json) -> str:
    rows.columns = {name: fields.column(rows, name) for name in node["columnNames"]}
    return ", ".join(rows.columns)


def _change_in_place(fields: FlowFields, rows: FlowRows, node: Json) -> str:
    """The values that it maps are data, so they are not kept."""
    fields.column(rows, name := node["columnName"])
    return str(name)


def _change_type(fields: FlowFields, rows: FlowRows, node: Json) -> str:
    for name, change in node["fields"].items():
        ref = fields.column(rows, name)
        if formula := change.get("calc"):
            inputs = [ref, *fields.formula(rows, formula)]
            rows.columns[name] = fields.add(name, inputs, formula=formula)
    return ", ".join(f"{name} to {change['type']}" for name, change in node["fields"].items())


def _filter(fields: FlowFields, rows: FlowRows, node: Json) -> str:
    _need(rows, fields.formula(rows, node["filterExpression"]), "filter")
    return redact.formula(node["filterExpression"])


def _filter_by_values(fields: FlowFields, rows: FlowRows, node: Json) -> str:
    filtered = list((node.get("values") or node["ranges"]).keys())
    _need(rows, [fields.column(rows, name) for name in filtered], "filter")
    return ", ".join(filtered)


def _aggregate(fields: FlowFields, rows: FlowRows, node: Json) -> str:
    columns, parts = {}, []
    for key in ("groupByFields", "aggregateFields"):
        for each in node[key]:
            name, ref = each["columnName"], fields.column(rows, each["columnName"])
            label = each.get("newColumnName") or name
            columns[label] = ref if label == name else fields.add(label, [ref])
            parts.append(f"{each['function']}({name})")
            _need(rows, [ref] if key == "groupByFields" else [], "calculation")
    rows.columns = columns
    return ", ".join(parts)


def _unpivot(fields: FlowFields, rows: FlowRows, node: Json) -> str:
    group = node["unpivotGroup"]
    bound = {
        each["unpivotColumnName"]: list(strings(each["columnInformation"]["manualBindings"]))
        for each in group["unpivotColumns"]
    }
    made = {
        label: fields.add(label, [fields.column(rows, name) for name in members if name])
        for label, members in bound.items()
    }
    # Each pivoted column is a row of the result, so the names depend on all of them.
    literal = group["literalColumn"]["literalColumnName"]
    made[literal] = fields.add(literal, list(made.values()))
    gone = {name for members in bound.values() for name in members}
    rows.columns = {name: ref for name, ref in rows.columns.items() if name not in gone} | made
    return "; ".join(f"{label} from {', '.join(members)}" for label, members in bound.items())


def _pivot(fields: FlowFields, rows: FlowRows, node: Json) -> str:
    pair = node["pivotColumnName"], node["aggregateColumnName"]
    inputs = [fields.column(rows, name) for name in pair]
    labels = [each["newColumnName"] for each in node["newPivotColumns"]]
    rows.columns = {name: ref for name, ref in rows.columns.items() if name not in pair}
    # The rows are grouped by every other column.
    _need(rows, list(rows.columns.values()), "calculation")
    rows.columns |= {label: fields.add(label, inputs) for label in labels}
    return f"{pair[1]} by {pair[0]} into {', '.join(labels)}"


def _join(fields: FlowFields, inlets: Inlets, node: Json) -> tuple[FlowRows, str]:
    left, right = inlets["Left"], inlets["Right"]
    rows, conditions = FlowRows(dict(left.columns), right.needs | left.needs), []
    spend((len(rows.columns) + len(rows.needs)) // _COPIES_A_STEP + len(right.columns))
    for each in node["conditions"]:
        sides = each["leftExpression"], each["rightExpression"]
        _need(rows, fields.formula(left, sides[0]) + fields.formula(right, sides[1]), "join")
        conditions.append(redact.formula(f" {each['comparator']} ".join(sides)))
    for name, ref in right.columns.items():
        label, number = name, 0
        while label in rows.columns or (number and label in right.columns):
            number += 1
            spend(1)
            label = f"{name}-{number}"
        rows.columns[label] = fields.add(label, [ref]) if number else ref
    return rows, f"{node['joinType']}: {' AND '.join(conditions)}"


def _union(fields: FlowFields, inlets: Inlets, node: Json) -> tuple[FlowRows, str]:
    mappings = {
        each["namespaceName"]: {names.plain(old): new for old, new in each["fieldMappings"].items()}
        for each in node.get("namespaceFieldMappings") or ()
    }
    sides = []
    for namespace, inlet in inlets.items():
        for name, ref in inlet.columns.items():
            label = mappings.get(namespace, {}).get(name, name)
            sides.append(FlowRows({label: ref if label == name else fields.add(label, [ref])}))
        sides.append(FlowRows(needs=inlet.needs))
    rows = merged(fields, sides)
    rows.columns.setdefault("Table Names", fields.add("Table Names"))
    merges = (f"{old} into {new}" for each in mappings.values() for old, new in each.items())
    return rows, ", ".join(merges)


def merged(fields: FlowFields, sides: list[FlowRows]) -> FlowRows:
    """All their rows, with columns matched by name."""
    size = sum(len(side.columns) + len(side.needs) for side in sides)
    if len(sides) == 1:
        spend(size // _COPIES_A_STEP)
        return FlowRows(sides[0].columns.copy(), sides[0].needs.copy())
    spend(size + len(sides))
    members: dict[str, list[Ref]] = {}
    rows = FlowRows()
    for side in sides:
        rows.needs |= side.needs
        for name, ref in side.columns.items():
            members.setdefault(name, []).append(ref)
    for name, refs in members.items():
        rows.columns[name] = refs[0] if len(set(refs)) == 1 else fields.add(name, refs)
    return rows


# These change the rows that they are given.
ON_ONE_INLET: dict[str, Callable[[FlowFields, FlowRows, Json], str]] = {
    "RenameColumn": _rename,
    "BulkRenameColumns": _rename_by_rule,
    **dict.fromkeys(
        ("AddColumn", "DuplicateColumn", "MultiRowCalc", "QuickCalcColumn"), _calculate
    ),
    "RemoveColumns": _remove,
    "KeepOnlyColumns": _keep_only,
    **dict.fromkeys(("Remap", "ChangeSemanticRole"), _change_in_place),
    "ChangeColumnType": _change_type,
    "FilterOperation": _filter,
    **dict.fromkeys(("ValueFilter", "RangeFilter"), _filter_by_values),
    "Aggregate": _aggregate,
    "UnpivotExtended": _unpivot,
    "Pivot": _pivot,
}
ON_SEVERAL_INLETS = {"SimpleJoin": _join, "SimpleUnion": _union}
