"""What Dagster alone takes for a job with so many assets and checks. The harness runs it as a process."""

import sys
from collections.abc import Iterator

import dagster as dg


def run(asset_count: int, check_count: int) -> None:
    assets = [dg.AssetSpec(f"empty_{number}") for number in range(asset_count)]
    checks = [dg.AssetCheckSpec(f"check_{number}", asset=assets[0].key) for number in range(check_count)]

    @dg.multi_asset(specs=assets, check_specs=checks, can_subset=True)
    def nothing() -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
        yield from (dg.MaterializeResult(asset_key=each.key) for each in assets)
        for check in checks:
            yield dg.AssetCheckResult(asset_key=check.asset_key, check_name=check.name, passed=True)

    with dg.DagsterInstance.get() as instance:
        dg.materialize([nothing], instance=instance)


if __name__ == "__main__":
    run(*map(int, sys.argv[1:]))
