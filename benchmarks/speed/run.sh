#!/usr/bin/env bash
# Install the peers in an environment of their own, and time every job. Arguments name single jobs.
# TAM runs if Rscript (or $RSCRIPT) has it: see benchmarks/environment.yml.
set -euo pipefail
cd "$(dirname "$0")/../.."
python3 -m venv .venv-bench
.venv-bench/bin/pip install --quiet --constraint constraints.txt --editable '.[local]' -r benchmarks/requirements.txt
.venv-bench/bin/pip install --quiet --no-deps py-irt==0.7.1
.venv-bench/bin/python -m benchmarks.speed "$@"
