from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from lateetl_assets.cli.output import say
from lateetl_assets.cli.shipped import shipped


@click.command()
@click.argument("stories", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the warehouse and Dagster's history here. An earlier demo's folder is replaced.",
)
def demo(stories: tuple[Path, ...], folder: Path | None) -> None:
    """Play a story of late data through Dagster.

    With no STORIES (folders that have a story.yaml), it plays the retail example.
    """
    from lateetl_assets.cli.story import Story, fresh_instance

    chosen = [Story(each.resolve()) for each in stories or [shipped("examples/retail")]]
    with ExitStack() as stack:
        stage = (folder or Path(stack.enter_context(TemporaryDirectory()))).resolve()
        instance = stack.enter_context(fresh_instance(stage if folder else None))
        for story in chosen:
            story.play(stage / story.name, instance)
    if folder:
        say(f"The warehouse is in {folder / chosen[0].name}. Try `lateetl status` there.")
    else:
        say("To keep the warehouse and look around, run `lateetl demo --folder demo`.")
