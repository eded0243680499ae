"""Shared by the tests of the readers."""

from io import BytesIO
from zipfile import ZipFile

from benchmarks.formats import zipped
from rag_chat.core.blocks import File
from rag_chat.reading import formats


def read(name, content, password=None):
    return formats.read(File(name, content.encode() if isinstance(content, str) else content, password))


def texts(name, content, password=None):
    return [block.text for block in read(name, content, password).blocks]


def saved(document):
    document.save(buffer := BytesIO())
    return buffer.getvalue()


def parts(data):
    with ZipFile(BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def patched(data, name, old, new):
    members = parts(data)
    assert old.encode() in members[name]
    return zipped(members | {name: members[name].replace(old.encode(), new.encode())})


def with_part(data, source, kind, xml):
    """An Office file with one more part, which the part named `source` refers to."""
    folder, _, base = source.rpartition("/")
    link = f'<Relationship Id="{kind}" Type="http://example.org/{kind}" Target="/{kind}.xml"/></Relationships>'
    data = patched(data, f"{folder}/_rels/{base}.rels", "</Relationships>", link)
    return zipped(parts(data) | {f"{kind}.xml": xml})
