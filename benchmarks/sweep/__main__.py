import sys

from benchmarks.sweep import measure

for figure in measure(*sys.argv[1:2]):
    print(figure)
