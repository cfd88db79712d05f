"""Asks `weir sql`, which is $WEIR, and a real PostgreSQL each query of language.sql.

usage: language.py [PART_OF_A_QUERY]
"""

import csv
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from servers import output_of, postgres

TABLES = {
    "t": ("id int, n int, s text", "id,n,s\n1,1,a\n2,2,\n3,,b\n4,3,a\n5,1,a\n6,2,c\n"),
    "u": ("id bigint, m numeric, r text", "id,m,r\n1,1,a\n2,3,b\n3,,a\n4,1,\n9,2,c\n"),
    "k": ("id int PRIMARY KEY, name text", "id,name\n1,one\n2,two\n7,\n"),
}


def answer(text: str, is_ordered: bool) -> list[list[str]]:
    names, *rows = csv.reader(text.splitlines())
    words = {"t": "true", "f": "false"}
    rows = [[words.get(cell, cell) for cell in row or [""]] for row in rows]
    return [names, *(rows if is_ordered else sorted(rows))]


def main(wanted: str) -> int:
    text = re.sub(r"^--.*", "", Path(__file__).with_suffix(".sql").read_text(), flags=re.MULTILINE)
    queries = [each.strip() for each in text.split(";\n") if each.strip() and wanted in each]
    failures = 0
    with postgres() as server, tempfile.TemporaryDirectory() as folder:
        psql = "psql", "-Xq", "--csv", "-v", "ON_ERROR_STOP=1", f"{server}/postgres", "-c"
        tables = ""
        for name, (columns, rows) in TABLES.items():
            Path(folder, f"{name}.csv").write_text(rows)
            tables += f"CREATE TABLE {name} ({columns}) WITH (path = '{folder}/{name}.csv');\n"
            load = f"CREATE TABLE {name} ({columns}); COPY {name} FROM STDIN CSV HEADER"
            output_of(*psql, load, given=rows)
        for query in queries:
            is_ordered = query.endswith("/* ordered */")
            expected = answer(output_of(*psql, query), is_ordered)
            command = [os.environ["WEIR"], "sql", tables + query]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            found = done.stderr if done.returncode else answer(done.stdout, is_ordered)
            if found != expected:
                failures += 1
                print(query, f"expected {expected}", f"found    {found}", sep="\n  ", flush=True)
    print(f"{failures} of {len(queries)} queries differ")
    return 1 if failures or not queries else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1] if len(sys.argv) > 1 else ""))
