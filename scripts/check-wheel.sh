#!/bin/sh
# Installs a wheel of this checkout, with no extras, in an environment outside it, and uses it there.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"${PYTHON:-python3}" -m venv "$scratch/env"
"$scratch/env/bin/pip" wheel --quiet --no-deps --wheel-dir "$scratch" .
"$scratch/env/bin/pip" install --quiet "$scratch"/aflakpy-*.whl

cd "$scratch"
export PATH="$scratch/env/bin:$PATH" HOME="$scratch"
unset PYTHONPATH XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME

aflakpy run equivalent_width --png -o maps
aflakpy reproduce maps/equivalent_width.fits
aflakpy run line_map --set cube=sample:galaxy --set blue=50:80 --set line=113:131 --set red=170:200
python -c 'import aflakpy.gui.app'
aflakpy nodes | grep 'tearing.tear'
aflakpy run few_shot -o learned 2>&1 | grep -F 'aflakpy[learn]'
aflakpy run registration -o scans 2>&1 | grep -F 'aflakpy[clouds]'
echo "The wheel works."
