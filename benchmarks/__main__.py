"""`python -m benchmarks [NAME[.PART,...] ...]` prints a Markdown table, and exits 1 if a target is missed."""

import importlib
import pkgutil
import sys
from pathlib import Path


def show(number, unit):
    return f"{number:.3g} {unit}" if abs(number) < 1000 else f"{number:,.0f} {unit}"


def figures(wanted):
    name, _dot, parts = wanted.partition(".")
    module = importlib.import_module(f"benchmarks.{name}")
    known = getattr(module, "PARTS", ())
    if parts and not set(parts.split(",")) <= set(known):
        sys.exit(f"The parts of {name} are: {', '.join(known) or 'none'}.")
    return module.run(parts.split(",")) if parts else module.run()


def main(names):
    modules = [found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)])]
    missed, tables = False, []
    print("| What | Ours | Baseline | Ours / baseline | Target | Met |\n|---|---|---|---|---|---|")
    for name in names or [name for name in modules if name not in ("__main__", "harness")]:
        for figure in figures(name):
            if isinstance(figure, str):
                tables.append(figure)
                continue
            compared = figure.baseline is not None
            cells = (
                figure.what,
                show(figure.ours, figure.unit),
                f"{figure.baseline_name}: {show(figure.baseline, figure.unit)}" if compared else "",
                f"{figure.ours / figure.baseline:.2g}" if compared and min(figure.ours, figure.baseline) > 0 else "",
                figure.target,
                {True: "yes", False: "**no**", None: ""}[figure.met],
            )
            print(f"| {' | '.join(cells)} |", flush=True)
            missed |= figure.met is False
    for table in tables:
        print(f"\n{table}")
    return missed


sys.exit(main(sys.argv[1:]))
