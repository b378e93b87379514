"""`tagbridge rename`."""

from typing import Annotated

import typer

from tagbridge.cli import output


def rename(
    name: Annotated[str, typer.Argument(help="The new name.")],
    collection: output.CollectionName = "default",
    as_json: output.AsJson = False,
) -> None:
    """Give a collection another name. Example: tagbridge rename drawings --collection scans"""
    from tagbridge.services.library import collections

    with output.opened_context() as context:
        info = collections.rename(context, collections.get(context, collection), name)
    if as_json:
        output.print_json(info.model_dump(mode="json"))
    else:
        print(output.safe(f"The collection {collection} is now called {name}."))
