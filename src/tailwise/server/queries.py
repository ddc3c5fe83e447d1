"""Parse and validate a request's body and query string."""

from __future__ import annotations

from typing import Literal, NamedTuple
from urllib.parse import parse_qsl

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from tailwise.errors import TailwiseError

#: Annif's own limit.
MAX_DOCUMENTS = 32
_MAX_FIELDS = 100


class Options(BaseModel):
    """Annif's three parameters, followed by ours. The server's flags give the defaults."""

    limit: int | None = Field(None, ge=0)
    threshold: FiniteFloat | None = None
    language: str = ""
    labels: Literal["all", "head", "tail", "unseen"] | None = None
    rule: str | None = Field(None, max_length=100)
    reasons: int = Field(5, ge=1, le=20)


class Document(BaseModel):
    text: str
    document_id: str | None = Field(None, max_length=2000)  # The answer repeats it.


class _Batch(BaseModel):
    documents: list[Document] = Field(max_length=MAX_DOCUMENTS, fail_fast=True)


class Query(NamedTuple):
    documents: list[Document]
    options: Options


def read_form(body: bytes) -> Query:
    fields = _fields(body)
    return Query([Document.model_validate(fields)], Options.model_validate(fields))


def read_batch(body: bytes, query_string: bytes) -> Query:
    options = Options.model_validate(_fields(query_string))
    return Query(_Batch.model_validate_json(body).documents, options)


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc'])) or 'body'}: {fault['msg']}."


def _fields(encoded: bytes) -> dict[str, str]:
    try:
        text = encoded.decode()
        return dict(parse_qsl(text, True, errors="strict", max_num_fields=_MAX_FIELDS))
    except UnicodeDecodeError:
        raise TailwiseError("The fields must be in UTF-8.") from None
    except ValueError:
        raise TailwiseError(f"There may be at most {_MAX_FIELDS} fields.") from None
