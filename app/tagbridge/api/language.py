"""The `lang` parameter, with which a reply's tags also carry their labels."""

from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Query

from tagbridge.api.dependencies import PathPresenter
from tagbridge.schemas.vocabulary import LANGUAGE, LANGUAGE_HELP
from tagbridge.services.library.presenter import Presenter

Language = Annotated[str | None, Query(pattern=LANGUAGE, description=LANGUAGE_HELP)]


async def _labelling(presenter: PathPresenter, lang: Language = None) -> Presenter:
    return replace(presenter, language=lang)


LabellingPresenter = Annotated[Presenter, Depends(_labelling)]
