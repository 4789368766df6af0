import compileall

import click

from benchmarks.databases import database
from benchmarks.drafts import drafts
from benchmarks.formats import formats, irregular
from benchmarks.harness import HERE
from benchmarks.kinds import kinds
from benchmarks.retail import retail
from benchmarks.scale import scale
from benchmarks.serving import serving
from benchmarks.snapshots import snapshots
from benchmarks.wide import wide


@click.group(
    chain=True,
    commands=[retail, database, serving, formats, irregular, kinds, snapshots, scale, wide, drafts],
)
def main() -> None:
    """Measure lateetl, and print each figure beside its target. Name one part or several.

    Generated data is kept under .bench/. A failure or a wrong answer exits 1; a missed target does not.
    """
    compileall.compile_dir(HERE.parent / "lateetl_assets", quiet=1)


if __name__ == "__main__":
    main()
