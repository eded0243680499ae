"""Comments, and what was typed into a form."""

import ctypes
import re
from collections.abc import Callable, Iterator
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from rag_chat.reading.pdf.characters import Sheet
from rag_chat.reading.pdf.page import Page, Rect, Run
from rag_chat.reading.pdf.spelling import clean

FURTHEST_LABEL = 150  # points to the side of a field

_WITHOUT_TEXT = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)  # a pop-up repeats its comment
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_TYPED = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_MADE_UP_NAME = re.compile(
    r"(?:text|check|radio|combo|list|field|group|untitled|undefined|box|button|[\W\d_])*|.{0,2}[\W\d_]*", re.IGNORECASE
)


def remarks_on(source: pdfium.PdfPage, page: Page) -> Iterator[Run]:
    """Each comment and filled-in field as a line of its own."""
    for index in range(raw.FPDFPage_GetAnnotCount(source.raw)):
        annotation = raw.FPDFPage_GetAnnot(source.raw, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind not in _WITHOUT_TEXT and not raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
            box, sheet = raw.FS_RECTF(), Sheet(source)
            raw.FPDFAnnot_GetRect(annotation, box)
            area = sheet.rect(*_ordered(box))
            area = sheet.turned(area, sheet.rotation - page.turns)
            if kind == raw.FPDF_ANNOT_WIDGET:
                text = _field(source.formenv.raw, annotation, area, page) if source.formenv else ""
            else:
                text = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
                text = f"Comment: {text}" if text and kind != raw.FPDF_ANNOT_FREETEXT else text
            if text:
                yield Run(text, *area, size=area.height)
        raw.FPDFPage_CloseAnnot(annotation)


def _field(form: Any, widget: Any, area: Rect, page: Page) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
    if kind in _TICKED:
        if not raw.FPDFAnnot_IsChecked(form, widget):
            return ""
        value = value if kind == raw.FPDF_FORMFIELD_RADIOBUTTON and not value.isdigit() else "ticked"
    elif kind not in _TYPED or raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    name = _string(raw.FPDFAnnot_GetFormFieldName, form, widget).rpartition(".")[2]
    label = (
        _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
        or ("" if _MADE_UP_NAME.fullmatch(name) else name.removesuffix("[0]").replace("_", " "))
        or _printed_label(area, page, after=kind in _TICKED)
        or name
    )
    return f"{label.rstrip(': ')}: {value}" if label and value else value


def _printed_label(area: Rect, page: Page, after: bool) -> str:
    """The nearest words beside the field or just above it. A tick box has its label after it."""
    near = []
    for run in page.runs:
        if area.top < run.middle < area.bottom:
            distance = run.left - area.right if after else area.left - run.right
            near += [(distance, run.text)] if -area.width < distance < FURTHEST_LABEL else []
        elif -run.size < area.top - run.bottom < run.size and run.left < area.right and area.left < run.right:
            near.append((2 * run.size + abs(run.left - area.left), run.text))
    return min(near)[1].strip("_ ") if near else ""


def _ordered(box: Any) -> tuple[float, float, float, float]:
    return min(box.left, box.right), min(box.bottom, box.top), max(box.left, box.right), max(box.bottom, box.top)


def _string(getter: Callable[..., int], *subject: Any) -> str:
    size = getter(*subject, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*subject, buffer, size)
    return clean(bytes(buffer).decode("utf-16-le", "replace"))
