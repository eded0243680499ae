"""PowerPoint slides, with their speaker notes and comments."""

from collections.abc import Iterator
from dataclasses import replace

from rag_chat.core.blocks import Block, File, Reading
from rag_chat.reading.office.container import open_office
from rag_chat.reading.office.drawings import drawn_table, linked_graphic, paragraphs
from rag_chat.reading.office.remarks import remark
from rag_chat.reading.package import Element, Package, attribute, damaged, local_name
from rag_chat.reading.text import leading_title, tidy

KIND = "a PowerPoint file"
TITLES = ("title", "ctrTitle")
FURNITURE = ("sldNum", "dt")


def read_powerpoint(file: File) -> Reading:
    package = open_office(file, KIND)
    main = package.main_part()
    presentation = package.xml(main)
    if local_name(presentation) != "presentation":
        raise damaged(KIND)
    parts = package.related(main, "slide")
    authors = {
        author.get("id", ""): author.get("name", "")
        for root in package.related_xml(main, "commentAuthors") + package.related_xml(main, "authors")
        for author in root
    }
    slides = presentation.findall("{*}sldIdLst/{*}sldId")
    blocks: list[Block] = []
    for number, slide in enumerate(slides, 1):
        part = next((parts.get(value) for key, value in slide.items() if key.endswith("}id")), None)
        if part is None:
            raise damaged(KIND)
        blocks += (replace(block, place=f"slide {number}") for block in _slide(package, part, authors))
        file.report(number, len(slides))
    return Reading(tuple(blocks), leading_title(blocks))


def _slide(package: Package, part: str, authors: dict[str, str]) -> Iterator[Block]:
    for tree in package.xml(part).iterfind("{*}cSld/{*}spTree"):
        yield from sorted(_shapes(package, part, tree), key=lambda block: block.kind != "heading")
    for notes in package.related_xml(part, "notesSlide"):
        shapes = (shape for shape in notes.iter("{*}sp") if _placeholder(shape) not in (*FURNITURE, "hdr", "ftr"))
        yield from remark("speaker notes", (text for shape in shapes for text in paragraphs(shape)))
    for comments in package.related_xml(part, "comments"):
        for comment in comments.iterfind("{*}cm"):
            for item in (comment, *comment.iter("{*}reply")):
                body = item.find("{*}txBody")  # comments from before 2021 have plain text instead
                texts = [tidy(item.findtext("{*}text", ""))] if body is None else paragraphs(body)
                yield from remark("comment", texts, authors.get(item.get("authorId", ""), ""))


def _shapes(package: Package, part: str, group: Element) -> Iterator[Block]:
    """In the order of the file, which is the order that PowerPoint gives to screen readers."""
    for shape in group:
        match local_name(shape):
            case "grpSp":
                yield from _shapes(package, part, shape)
            case "AlternateContent":
                for choice in shape[:1]:
                    yield from _shapes(package, part, choice)
            case "graphicFrame":
                for table in shape.iter("{*}tbl"):
                    yield from drawn_table(table)
                for graphic in shape.iter("{*}graphicData"):
                    yield from linked_graphic(package, part, graphic)
            case "sp" if _placeholder(shape) in TITLES:
                if title := " ".join(" ".join(paragraphs(shape)).split()):
                    yield Block(title, "heading", 1)
            case "sp" if _placeholder(shape) not in FURNITURE:
                yield from map(Block, paragraphs(shape))


def _placeholder(shape: Element) -> str:
    return attribute(shape.find("{*}nvSpPr/{*}nvPr/{*}ph"), "type")
