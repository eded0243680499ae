"""Long lists, a page at a time."""

import math
from collections.abc import Sequence
from typing import TypeVar

import streamlit as st

T = TypeVar("T")

PAGE_SIZE = 20


def page_of(items: Sequence[T], key: str) -> Sequence[T]:
    pages = math.ceil(len(items) / PAGE_SIZE)
    number = st.pagination(pages, key=f"page-{key}-{pages}") if pages > 1 else 1
    return items[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]
