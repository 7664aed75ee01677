"""JSON Schemas of the rule documents, for editors. They cover what one document shows alone."""

from typing import Any

from tailplane.facts.errors import BadInput
from tailplane.rules.documents import Document, Narrowing, Root, WorkKind
from tailplane.rules.loading.problems import advice, quoted
from tailplane.rules.sections import CHECK_SETTING, DESTINATION_SETTINGS

DOCUMENTS: dict[str, type[Document]] = {"root": Root, "work-kind": WorkKind, "narrowing": Narrowing}

Schema = dict[str, Any]


def schema_of(document: str) -> Schema:
    if document not in DOCUMENTS:
        raise BadInput(f"There is no schema {quoted(document)}: {advice(document, DOCUMENTS)}")
    schema = DOCUMENTS[document].model_json_schema()
    sections = {part["title"]: part for part in schema["$defs"].values()}
    for part in (schema, *sections.values()):
        part["properties"] = {name: _as_written(name, field) for name, field in part["properties"].items()}
    sections["Obligation"]["allOf"] = [
        {"if": _is("check", check), "then": {"required": [setting]}, "else": _without((setting,))}
        for check, setting in CHECK_SETTING.items()
    ]
    if "Destination" in sections:
        sections["Destination"]["allOf"] = [
            {"if": _is("kind", kind), "else": _without(settings)} for kind, settings in DESTINATION_SETTINGS.items()
        ]
        for name in ("loops", "destinations"):
            schema["properties"][name] |= {"minProperties": 1, "maxProperties": 1}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _as_written(name: str, field: Schema) -> Schema:
    """A field's schema as YAML allows it: no nulls, and a single item in place of any list but `command`."""
    field = {key: value for key, value in field.items() if key != "title" and value is not None}
    field |= field.pop("anyOf", [{}])[0]
    if field.get("type") == "array" and name != "command":
        listed = {key: field.pop(key) for key in ("type", "items")}
        field["anyOf"] = [listed, listed["items"]]
    return field


def _is(field: str, value: str) -> Schema:
    return {"properties": {field: {"const": value}}}


def _without(fields: tuple[str, ...]) -> Schema:
    return {"properties": dict.fromkeys(fields, False)}
