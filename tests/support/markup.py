"""Writes small Tableau files, shaped as Tableau writes them."""

import io
import zipfile
from xml.sax.saxutils import escape
from xml.sax.saxutils import quoteattr as quoted

from console.documents.names import bracketed

USER = "xmlns:user='http://www.tableausoftware.com/xml/user'"
ORDERS = {"orders": ["id", "amount", "region", "owner"]}


def connection(name="db", kind="postgres", server="warehouse", dbname="sales", **more):
    settings = {"class": kind, "server": server, "dbname": dbname}
    settings |= {key.replace("_", "-"): value for key, value in more.items()}
    text = " ".join(f"{key}={quoted(value)}" for key, value in settings.items())
    return f"<named-connection name={quoted(name)}><connection {text}/></named-connection>"


def table(alias="orders", name=None, on="db"):
    name = name or f"[public].{bracketed(alias)}"
    return f"<relation connection='{on}' name={quoted(alias)} table={quoted(name)} type='table'/>"


def query(alias, sql, on="db"):
    return f"<relation connection='{on}' name={quoted(alias)} type='text'>{escape(sql)}</relation>"


def join(left, right, left_key, right_key, kind="inner"):
    keys = f"<expression op={quoted(left_key)}/><expression op={quoted(right_key)}/>"
    clause = f"<clause type='join'><expression op='='>{keys}</expression></clause>"
    return f"<relation join='{kind}' type='join'>{clause}{left}{right}</relation>"


def calculation(name, formula, caption=None):
    label = f" caption={quoted(caption)}" if caption else ""
    inner = f"<calculation class='tableau' formula={quoted(formula)}/>"
    return f"<column name={quoted(bracketed(name))}{label} datatype='real'>{inner}</column>"


def keep(field, member="true", source=None):
    """A filter: on the data source, or with `source` on a sheet."""
    level = bracketed(field)
    column = f"{bracketed(source)}.{level}" if source else level
    rule = f"<groupfilter function='member' level={quoted(level)} member={quoted(member)}/>"
    return f"<filter class='categorical' column={quoted(column)}>{rule}</filter>"


def _record(alias, column, field):
    return (
        f"<metadata-record class='column'><remote-name>{escape(column)}</remote-name>"
        f"<local-name>{escape(bracketed(field))}</local-name>"
        f"<parent-name>{escape(bracketed(alias))}</parent-name>"
        "<local-type>string</local-type></metadata-record>"
    )


def source(*parts, name="main", connections=None, relation=None, columns=ORDERS):
    """`columns` maps each alias to its columns. A clash gets the alias as a suffix."""
    records = {}
    for alias, listed in columns.items():
        for column in listed:
            field = f"{column} ({alias})" if column in records else column
            records[field] = _record(alias, column, field)
    return (
        f"<datasource name={quoted(name)} {USER}><connection class='federated'>"
        f"<named-connections>{connections or connection()}</named-connections>{relation or table()}"
        f"<metadata-records>{''.join(records.values())}</metadata-records></connection>"
        f"{''.join(parts)}</datasource>"
    )


def sheet(name, *shown, source="main", view=""):
    instances = {field: bracketed(f"none:{field}:nk") for field in shown}
    listed = "".join(
        f"<column name={quoted(bracketed(field))}/>"
        f"<column-instance column={quoted(bracketed(field))} name={quoted(instance)}/>"
        for field, instance in instances.items()
    )
    rows = " / ".join(f"{bracketed(source)}.{instance}" for instance in instances.values())
    return (
        f"<worksheet name={quoted(name)}><table><view>"
        f"<datasources><datasource name={quoted(source)}/></datasources>"
        f"<datasource-dependencies datasource={quoted(source)}>{listed}</datasource-dependencies>"
        f"{view}</view><rows>{escape(rows)}</rows></table></worksheet>"
    )


def workbook(sources, sheets=(), more=""):
    return (
        f"<?xml version='1.0' encoding='utf-8' ?>\n<workbook version='18.1' {USER}>\n"
        f"<datasources>{''.join(sources)}</datasources>\n"
        f"<worksheets>{''.join(sheets)}</worksheets>\n{more}</workbook>\n"
    ).encode()


def packaged(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()
