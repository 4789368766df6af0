import json

import click


@click.command()
def schema() -> None:
    """Print the model's JSON Schema, for completion in an editor."""
    from lateetl_assets.model.json_schema import json_schema

    click.echo(json.dumps(json_schema(), indent=2))
