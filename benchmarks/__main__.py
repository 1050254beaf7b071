"""Run every suite, or those named. Results are printed and kept in benchmarks/results/."""

import argparse
from importlib import import_module

SUITES = {
    "scripts": "linear, cf, baseline, lightgbm, EM and AC beside scikit-learn and Surprise",
    "components": "every strategy, space and learner, on five shapes of data",
    "readers": "every file format, beside pandas and Surprise",
    "commands": "every command and its Python call, on small and large data",
    "rankers": "each ranker's fit and lists, beside implicit and irspack",
    "serving": "loading a model, its lists and similar items, beside implicit",
    "weka": "the nine learners beside Weka",
    "studies": "whole studies: time, memory, workers and updates",
    "scale": "ten million ratings, and growth with the data",
    "grids": "the papers' grids",
    "accuracy": "bmf and hybrid beside myFM and Surprise",
    "myfm": "the time of bmf and hybrid beside myFM, all untuned",
    "later": "bmf and hybrid beside baseline on later ratings and newcomers",
    "kernels": "ltlab's own SVD, trees and nearest items beside scikit-learn's and SciPy's",
    "intrinsics": "the loops in LLVM's vector instructions beside plain numba and SciPy",
    "ingredients": "what each part of bmf and hybrid adds in the tail",
    "ranking": "the default ranking study beside tuned peers, and what each ingredient adds",
    "ranking_scale": "whole ranking studies and `ltlab benchmark`, on large data",
}

parser = argparse.ArgumentParser(
    "python -m benchmarks",
    description=__doc__,
    epilog="\n".join(f"{name:12} {about}" for name, about in SUITES.items()),
    formatter_class=argparse.RawDescriptionHelpFormatter,
)
parser.add_argument(
    "suites",
    nargs="*",
    metavar="SUITE[:PART]",
    help="rankers, serving and ranking_scale have parts",
)
chosen = [name.split(":") for name in parser.parse_args().suites or SUITES]
if strangers := {suite for suite, *_ in chosen} - SUITES.keys():
    parser.error(f"unknown suite {', '.join(strangers)}")
for suite, *parts in chosen:
    import_module(f"benchmarks.{suite}").run(*parts)
