"""The OpenAPI document against what the API really takes and gives."""

import json
import re

import pytest
from jsonschema_rs import validator_for

from tests.harness import Stream, as_csv, hours_ago, iso, ok, sample, simulated_samples, simulated_variables

ASSAYS = "/streams/{stream}/assays"


def validator(document, described):
    return validator_for(described["content"]["application/json"]["schema"] | {"components": document["components"]})


@pytest.mark.parametrize(
    ("value", "is_valid"),
    [
        (11.2, True),
        ("<0.02", True),
        (None, True),
        ({"value": 0.02, "qualifier": "<"}, True),
        ({"value": 99, "qualifier": ">", "quality": "uncertain"}, True),
        ({"value": 11.2, "qualifier": None, "quality": "bad"}, True),
        ({"value": 11.2, "qualifier": "~"}, False),
        ({"value": 11.2, "quality": "fine"}, False),
        ({"value": 11.2, "unit": "%"}, False),
        ({"qualifier": "<"}, False),
        ([11.2], False),
    ],
    ids=str,
)
def test_the_schema_of_samples_allows_what_the_reader_takes(api, value, is_valid):
    document, body = ok(api.get("/openapi.json")), {"samples": [sample(1, CaO=value)]}
    assert validator(document, document["paths"][ASSAYS]["post"]["requestBody"]).is_valid(body) == is_valid
    assert api.post(f"{Stream(api).path}/assays", json=body).status_code == (200 if is_valid else 422)


def test_every_reply_has_just_the_fields_of_its_schema(api):
    names = ["CaO", "SiO2"]
    stream, samples = Stream(api, simulated_variables(names)), simulated_samples(80, names=names)
    stream.post(*samples)
    stream.trained()
    document = ok(api.get("/openapi.json"))
    for schema in document["components"]["schemas"].values():
        schema.setdefault("additionalProperties", False)

    def check(method, route, query="", **body):
        reply = api.request(method, route.format(stream=stream.name) + query, **body)
        assert ok(reply), route
        described = document["paths"][route][method]["responses"][str(reply.status_code)]
        validator(document, described).validate(reply.json())

    check("post", ASSAYS, "?on_error=skip", json={"samples": [sample(0, CaO=101, SiO2="wet")]})
    check("post", ASSAYS, "?dry_run=true", content=as_csv(samples))
    check("delete", ASSAYS, f"?time={iso(hours_ago(3))}")
    check("post", "/streams/{stream}/exclusions", json={"from": iso(hours_ago(9)), "to": iso(hours_ago(8))})
    for query in ("", "&explain=true"):
        check("get", "/predict", f"?stream={stream.name}{query}")
    for route, operations in document["paths"].items():
        if "get" in operations and route != "/metrics":
            check("get", route)


def test_schemas_keep_their_public_names_and_every_reference_leads_to_one(api):
    document = ok(api.get("/openapi.json"))
    schemas = document["components"]["schemas"]
    assert set(re.findall(r'"#/components/schemas/(\w+)"', json.dumps(document))) == schemas.keys()
    assert {"Attribute", "Error", "Model", "Prediction", "Problem", "Receipt", "Scores", "Stream"} <= schemas.keys()
    assert ("fix" in schemas["Error"]["required"], "detail" in schemas["Problem"]["required"]) == (True, True)
