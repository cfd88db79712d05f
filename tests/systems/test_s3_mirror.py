"""Jobs resume from a real MinIO over TLS, and are told what is wrong with their settings."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from minio_store import minio

WEIR = sys.argv[1]
QUERY = """
CREATE TABLE seen (n bigint, pad text) WITH (path = 'seen.csv', follow = true);
CREATE MATERIALIZED VIEW firsts WITH (path = 'out') AS SELECT DISTINCT n, pad FROM seen;
"""


def run(folder: Path, settings: str, environment: dict[str, str]) -> tuple[int, str]:
    """Starts without a state folder."""
    shutil.rmtree(folder / "job.state", ignore_errors=True)
    (folder / "job.sql").write_text(settings + QUERY)
    command = [WEIR, "run", "job.sql", "--once"]
    done = subprocess.run(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True, timeout=120)
    return done.returncode, done.stderr


def a_lost_state_folder_comes_back(folder: Path, environment: dict[str, str]) -> None:
    """The state is of several MiB, and the prefix has all that a signature could stumble on."""
    url = "s3://weir/jobs/a b+c=é&%41~"
    keys = {"url": url, "endpoint": environment["AWS_ENDPOINT_URL"], "ca_file": environment["AWS_CA_BUNDLE"]}
    keys |= {"region": "eu-north-1", "access_key_id": "${ID}", "secret_access_key": "${SECRET}"}
    renamed = {"AWS_ACCESS_KEY_ID": "ID", "AWS_SECRET_ACCESS_KEY": "SECRET", "AWS_REGION": "A", "AWS_CA_BUNDLE": "B"}
    as_url = (f"SET checkpoint.mirror = '{url}';", environment)
    as_table = (
        "".join(f"SET checkpoint.mirror.s3.{key} = '{value}';" for key, value in keys.items()),
        {renamed.get(name, name): value for name, value in environment.items()},
    )
    for step, (settings, variables) in enumerate([as_url, as_table, as_url], 1):
        with (folder / "seen.csv").open("a") as seen:
            seen.writelines(f"{n},{n:0100}\n" for n in range(step * 30_000))
        status, said = run(folder, settings, variables)
        assert status == 0 and ("from its mirror" in said) == (step > 1), said
        lines = [line for part in folder.glob("out/part-*") for line in part.read_text().split()[1:]]
        assert sorted(int(line.removeprefix("+,").split(",")[0]) for line in lines) == list(range(step * 30_000))


def more_than_a_page_of_leftovers_is_swept(folder: Path, environment: dict[str, str]) -> None:
    def curl(path: str, *flags: str) -> str:
        login = f"user = {environment['AWS_ACCESS_KEY_ID']}:{environment['AWS_SECRET_ACCESS_KEY']}"
        signing = ["--aws-sigv4", "aws:amz:eu-north-1:s3", "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "-K-"]
        url = f"{environment['AWS_ENDPOINT_URL']}/weir/{path}"
        command = ["curl", "-sSf", "--cacert", environment["AWS_CA_BUNDLE"], *signing, *flags, url]
        return subprocess.run(command, input=login, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout

    for name in "weir-mirror-left-[1-1100]", "foreign":
        curl(f"swept/{name}", "-XPUT", "--data", "x")
    assert "<IsTruncated>true" in curl("?list-type=2&prefix=swept%2F")
    status, said = run(folder, "SET checkpoint.mirror = 's3://weir/swept';", environment)
    listing = curl("?list-type=2&prefix=swept%2F")
    assert status == 0 and "-left-" not in listing and "swept/foreign" in listing, said + listing[:2000]


def mistakes_get_their_remedy(folder: Path, environment: dict[str, str]) -> None:
    mistakes: list[tuple[str, dict[str, str], str]] = [
        ("absent", {}, "no such bucket"),
        ("weir", {"AWS_ACCESS_KEY_ID": "hush"}, "refuses the keys"),
        ("weir", {"AWS_SECRET_ACCESS_KEY": "hush"}, "refuses the keys"),
        ("weir", {"AWS_SESSION_TOKEN": "hush"}, "the session token"),
        ("weir", {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "there are no keys"),
        ("weir", {"AWS_REGION": "us-west-2"}, "in the region eu-north-1, not in us-west-2"),
        ("weir", {"AWS_CA_BUNDLE": ""}, "'ca_file'"),
        ("weir", {"AWS_ENDPOINT_URL": environment["AWS_ENDPOINT_URL"].replace("https", "http")}, "the endpoint"),
    ]
    for bucket, changes, remedy in mistakes:
        status, said = run(folder, f"SET checkpoint.mirror = 's3://{bucket}/p';", environment | changes)
        assert status == 2 and remedy in said, (remedy, status, said)
        assert "hush" not in said and environment["AWS_SECRET_ACCESS_KEY"] not in said, said


with minio(tls=True, region="eu-north-1") as store:
    for case in a_lost_state_folder_comes_back, more_than_a_page_of_leftovers_is_swept, mistakes_get_their_remedy:
        with tempfile.TemporaryDirectory() as name:
            Path(name, "seen.csv").write_text("n,pad\n")
            case(Path(name), store)
