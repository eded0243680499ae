"""The OpenAPI schema as a page that needs no script and no other site."""

import json

from jinja2 import Environment

from rag_chat.api.common import Json

_PAGE = Environment(autoescape=True).from_string("""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>RAG Chat API</title>
<style>
:root { color-scheme: light dark; font: 1rem/1.5 system-ui; }
body { max-width: 50rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin: 1.5rem 0 0; padding-top: 1rem; border-top: 1px solid #8884; font: 600 1rem monospace; }
p { margin: 0.3rem 0; } b { color: #0d9488; } pre { overflow: auto; }
</style>
<h1>RAG Chat API</h1>
<p>Send <code>Authorization: Bearer TOKEN</code>, with a token from <code>rag-chat token create NAME</code>.
Programs can read <a href="openapi.json">the OpenAPI schema</a>.</p>
{% for path, methods in schema.paths.items() %}{% for method, operation in methods.items() %}
<h2><b>{{ method.upper() }}</b> {{ path }}</h2>
<p>{{ operation.description }}</p>
{% for parameter in operation.parameters if parameter["in"] != "path" %}
<p><code>{{ parameter.name }}</code> in the {{ parameter["in"] }}{{ ", required" if parameter.required }}
{%- if parameter.schema.default %}, by default <code>{{ parameter.schema.default }}</code>{% endif %}</p>
{% endfor %}
{% for kind, body in operation.get("requestBody", {}).get("content", {}).items() %}
{% set name = body.schema.get("$ref", "").rpartition("/")[2] %}
<p>The body is {% if name %}<a href="#{{ name }}">{{ name }}</a>{% else %}the file{% endif %}.</p>
{% endfor %}{% endfor %}{% endfor %}
<h1>Shapes</h1>
{% for name, shape in schema.components.schemas.items() %}
<h2 id="{{ name }}">{{ name }}</h2><pre>{{ show(shape.properties) }}</pre>
{% endfor %}</html>""")


def reference_page(schema: Json) -> str:
    def show(fields: Json) -> str:
        told = ({key: value for key, value in field.items() if key != "title"} for field in fields.values())
        return "\n".join(f"{name}: {json.dumps(field)}" for name, field in zip(fields, told, strict=True))

    return _PAGE.render(schema=schema, show=show)
