"""Load and run a sentence-transformers model, in float32. Only running one imports that library.

It is tested with sentence-transformers 6.3.0 and PyTorch 2.13.0, whose versions are not pinned. The
hub has `HF_HUB_ETAG_TIMEOUT` seconds (10) to answer. New fits use the commit that is in the cache,
so run `hf download NAME` to move to the latest one.
"""

from __future__ import annotations

import functools
import importlib.util
import io
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from tailwise.errors import TailwiseError, file_error
from tailwise.utils.files import read_json

#: The encoder reads at most this many tokens of a text, including its prompt.
MAX_TOKENS = 128

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
#: Settings, vocabularies and weights: nothing that is code, or pickled.
_HUB_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]
#: The E5 models need prompts that only their model cards state.
_E5 = re.compile(r"(?i)(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?")
_E5_PROMPTS = "query: ", "passage: "
_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 256, 4096
_BATCHES_PER_CALL = 8
_TEXTS_PER_COUNT = 512
_QUIET_SECONDS = 3
#: A tokenizer must not be used by two threads at once.
_lock = threading.Lock()


class Weights(NamedTuple):
    """A model's folder, or its name on the hub and perhaps a commit there."""

    name: str
    revision: str | None = None


class Role(NamedTuple):
    """What a text is to the model: a "query" or a "document", and the prompt that goes before it.

    With neither, the model treats it as it does any text.
    """

    task: str | None = None
    prompt: str | None = None


PLAIN = Role()


class _LateBar(tqdm):
    """A progress bar that appears only if the work takes a while."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs | {"delay": _QUIET_SECONDS, "mininterval": 1})

    def refresh(self, *args: Any, **kwargs: Any) -> None:
        if self.format_dict.get("elapsed", 0) >= _QUIET_SECONDS:  # The hub's client asks at once.
            super().refresh(*args, **kwargs)


def embed(weights: Weights, texts: Sequence[str], role: Role = PLAIN) -> np.ndarray:
    """Return the model's vector of each text, which does not depend on the other texts.

    Rounding errors depend on the shape of a batch. So a batch holds texts with the same number of
    tokens, that number alone decides the batch's size, and the last batch is filled with copies.
    """
    texts = [text.encode(errors="replace").decode() for text in texts]
    found: dict[int, np.ndarray] = {}
    as_role = role._asdict() if role.task else {}
    with _lock:
        model = _load(weights)
        lengths = np.fromiter(_lengths(model, texts, as_role), int)
        most = _CPU_BATCH_TOKENS if model.device.type == "cpu" else _GPU_BATCH_TOKENS
        total = int(lengths.sum())
        with _LateBar(desc="encoding", total=total, unit=" tokens", unit_scale=True) as progress:
            for length in np.unique(lengths).tolist():
                alike, size = np.flatnonzero(lengths == length).tolist(), max(1, most // length)
                for start in range(0, len(alike), size * _BATCHES_PER_CALL):
                    rows = alike[start : start + size * _BATCHES_PER_CALL]
                    filled = [texts[at] for at in rows + rows[:1] * (-len(rows) % size)]
                    vectors = model.encode(
                        filled, batch_size=size, show_progress_bar=False, **as_role
                    )
                    found.update(zip(rows, vectors[: len(rows)], strict=True))
                    progress.update(length * len(rows))
    vectors = np.array([found[at] for at in range(len(texts))])
    if not np.isfinite(vectors).all():
        raise TailwiseError(f"The encoder {weights.name} gave numbers that are not finite.")
    return vectors


def revision_of(name: str) -> str | None:
    """Return the commit of the hub's model that is in the cache. A folder has none."""
    return None if folder_of(name) else _folder(Weights(name)).name


def own_prompts(name: str) -> tuple[str, str]:
    """Return the prompts for queries and for documents that a model was trained with.

    They are the `query` and the `document`, `passage` or `corpus` prompt of the model's config.
    Without those, an E5 model is recognised by its name, and any other gets its default prompt.
    """
    file = _folder(Weights(name)) / "config_sentence_transformers.json"
    try:
        config = read_json(file) if file.exists() else {}
    except ValueError as error:
        raise file_error(file, f"not valid JSON ({error}).") from None
    prompts = config.get("prompts") or {}
    query = prompts.get("query") or ""
    document = prompts.get("document") or prompts.get("passage") or prompts.get("corpus") or ""
    if query or document:
        return query, document
    usual = prompts.get(config.get("default_prompt_name")) or ""
    return _E5_PROMPTS if _E5.fullmatch(Path(name).name) else (usual, usual)


def folder_of(encoder: str) -> Path | None:
    """The encoder's folder, or None if it is named as a model on the hub."""
    if encoder and (folder := Path(encoder).expanduser()).is_dir():
        return folder
    if not _HUB_NAME.fullmatch(encoder):
        raise TailwiseError(f"The encoder {encoder!r} is neither a folder nor a name on the hub.")
    return None


def files_of(encoder: str) -> list[Path]:
    """List the files of an encoder that is a folder, except hidden ones such as Git's."""
    if not (folder := folder_of(encoder)):
        return []
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(folder / x for x in files if not any(part[0] == "." for part in x.parts))


def _lengths(model: Any, texts: Sequence[str], as_role: dict[str, str]) -> Iterator[int]:
    for start in range(0, len(texts), _TEXTS_PER_COUNT):
        some = texts[start : start + _TEXTS_PER_COUNT]
        mask = model.preprocess(some, **as_role).get("attention_mask")
        # A model of fixed word vectors has no mask, since it pads nothing.
        yield from [1] * len(some) if mask is None else mask.sum(1).clip(1).tolist()


@functools.cache
def _load(weights: Weights) -> Any:
    if not weights.revision and (revision := revision_of(weights.name)):
        return _load(Weights(weights.name, revision))  # One copy in memory serves both.
    encoder, folder = weights.name, _folder(weights)
    for pickled in folder.rglob("pytorch_model*.bin"):
        if not any(pickled.parent.glob("model*.safetensors")):
            raise file_error(pickled, "pickled weights are never opened. Save them as safetensors.")
    from sentence_transformers import SentenceTransformer

    safely = {"use_safetensors": True, "dtype": "float32"}
    try:
        with redirect_stderr(io.StringIO()):  # It draws a bar even for a moment's work.
            model = SentenceTransformer(
                str(folder), local_files_only=True, trust_remote_code=False, model_kwargs=safely
            )
    except Exception as error:  # Each of its libraries has errors of its own.
        raise TailwiseError(
            f"The encoder {encoder} cannot be loaded ({_first_line(error)}). It must be a model "
            "for sentence-transformers, with safetensors weights and no code of its own."
        ) from None
    if (model.max_seq_length or 0) > MAX_TOKENS and np.isfinite(model.max_seq_length):
        model.max_seq_length = MAX_TOKENS
    return model


def _folder(weights: Weights) -> Path:
    folder = folder_of(weights.name)
    if not importlib.util.find_spec("sentence_transformers"):
        raise TailwiseError(
            f"The encoder {weights.name} needs sentence-transformers. Install it with "
            "`pip install 'tailwise[encoder]'`, or `./run setup encoder` in a checkout."
        )
    return folder or _snapshot(*weights)


@functools.cache
def _snapshot(name: str, revision: str | None) -> Path:
    """Return a model's folder in Hugging Face's cache, and download it if it is not all there."""
    import huggingface_hub as hub

    fetch = functools.partial(
        hub.snapshot_download, name, revision=revision, allow_patterns=_HUB_FILES
    )
    with suppress(OSError, hub.errors.CachedRepoTreeNotFoundError):
        folder = Path(fetch(local_files_only=True))
        # The client checks that nothing is missing only if it has kept the list of files.
        looks_whole = (folder / "modules.json").exists() and any(folder.rglob("*.safetensors"))
        if looks_whole or hub.get_cached_repo_tree(name, revision=revision):
            return folder
    try:
        # The download's own first request has no time limit.
        hub.model_info(name, revision=revision, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT)
        return Path(fetch(tqdm_class=_LateBar))
    except Exception as error:
        which = f"{name} (revision {revision})" if revision else name
        raise TailwiseError(
            f"The encoder {which} is not a folder here, and could not be fetched from the "
            f"Hugging Face hub ({_first_line(error)}). Give its name with its owner, as in "
            "sentence-transformers/all-MiniLM-L6-v2, or a folder that holds it."
        ) from None


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
