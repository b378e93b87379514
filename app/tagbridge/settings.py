"""Every setting, read from `TAGBRIDGE_*` variables. docs/settings.md describes them."""

import os
import re
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from platformdirs import user_cache_path, user_data_path
from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from tagbridge.tagger_names import BuiltInTaggerName
from tagbridge.tagger_names import TaggerName as TaggerName
from tagbridge_models.taggers.registry import (
    DEFAULT_TAGGER,
)

_MB = 1_000_000


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [part.strip().rstrip("/") for part in value.split(",") if part.strip()]
    return value


CommaList: TypeAlias = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_commas)]


def _path_prefix(value: str) -> str:
    prefix = f"/{value.strip('/')}".rstrip("/")
    if not re.fullmatch(r"(/(?!\.+(/|$))[\w.~-]+)*", prefix, re.ASCII):
        raise ValueError("give a path such as /pictures, of letters, digits and . _ ~ -")
    # With such a prefix, a path that a proxy has stripped could not be told from one it has kept.
    if own := re.match(r"/(v1|static|docs|openapi\.json|healthz|readyz|metrics)(?=/|$)", prefix):
        raise ValueError(f"{own[0]} is one of the server's own paths, so choose another prefix")
    return prefix


def _networks(values: tuple[str, ...]) -> tuple[str, ...]:
    try:
        return tuple(v if v == "*" else str(ip_network(v, strict=False)) for v in values)
    except ValueError:
        raise ValueError("give addresses or networks, such as 127.0.0.1,10.0.0.0/8") from None


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TAGBRIDGE_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data_dir: Path = Field(default_factory=lambda: user_data_path("tagbridge"))
    cache_dir: Path = Field(default_factory=lambda: user_cache_path("tagbridge"))
    database_url: str | None = Field(default=None, repr=False)
    storage_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)

    tagger: BuiltInTaggerName = DEFAULT_TAGGER
    model_dir: Path | None = None
    embedding_model: str = "google/siglip2-base-patch16-224"
    embedding_precision: Literal["auto", "float32"] = "auto"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: PositiveInt = Field(default_factory=_usable_cores)

    api_key: SecretStr | None = None
    read_api_key: SecretStr | None = None
    allow_open: bool = False
    allowed_hosts: CommaList = ()
    cors_origins: CommaList = ()
    root_path: Annotated[str, AfterValidator(_path_prefix)] = ""
    trusted_proxies: Annotated[CommaList, AfterValidator(_networks)] = ()
    log_format: Literal["auto", "json", "text"] = "auto"

    max_image_bytes: PositiveInt = 200 * _MB
    max_image_pixels: PositiveInt = 250_000_000
    max_archive_bytes: PositiveInt = 5_000 * _MB
    max_archive_entries: PositiveInt = 100_000
    max_unpacked_bytes: PositiveInt = 20_000 * _MB
    max_query_chars: PositiveInt = 2_000
    max_tags: PositiveInt = 500
    max_tag_chars: PositiveInt = 200
    max_metadata_bytes: PositiveInt = 64_000
    max_metadata_depth: PositiveInt = 8
    max_document_bytes: PositiveInt = 1 * _MB
    max_vocabulary_terms: PositiveInt = 50_000
    max_queue: PositiveInt = 64
    max_visitors: PositiveInt = 256
    max_visitor_bytes: PositiveInt = 20 * _MB
    max_pending: PositiveInt = 100_000
    max_jobs: PositiveInt = 100
    max_parallel_jobs: PositiveInt = 8
    max_loaded_collections: PositiveInt = 32
    max_decode_bytes: PositiveInt = 1_000 * _MB
    client_timeout: PositiveFloat = 30
    history_days: Annotated[int, Field(ge=30, le=36_500)] = 365

    @property
    def has_key(self) -> bool:
        return bool(self.api_key or self.read_api_key)
