"""Machines as network namespaces on one switch, whose links nftables can cut.

Everything happens inside private network and mount namespaces, so the machine's own are untouched
and nothing is left behind.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

INSIDE = "WEIR_TEST_NAMESPACES"


def shell(command: str, text: str | None = None) -> None:
    subprocess.run(command.split(), input=text, text=True, check=True)


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.05)


def enter_private_namespaces() -> None:
    """Starts this script again inside them. Without the right to, it says so and exits with 0."""
    if INSIDE in os.environ:
        return
    private = ["unshare", "--net", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    probe = "mount -t tmpfs none /run && ip netns add probe && nft add table ip probe"
    if subprocess.run([*private, "sh", "-c", probe]).returncode != 0:
        print("skipped: this user cannot make network namespaces, or use nftables in them")
        sys.exit(0)
    os.execvpe("unshare", [*private, *sys.orig_argv], os.environ | {INSIDE: str(os.geteuid())})


def is_real_root() -> bool:
    """Only then can a server inside the namespaces change to a user of its own."""
    return os.environ.get(INSIDE, str(os.geteuid())) == "0"


class Network:
    """Each node has a namespace. A service has an address on the switch, where this process can listen."""

    def __init__(self, nodes: Sequence[str], services: Sequence[str] = ()) -> None:
        assert INSIDE in os.environ, "this would alter the machine's own network"
        self.hosts = {name: f"10.77.0.{number}" for number, name in enumerate([*nodes, *services], 1)}
        shell("mount -t tmpfs none /run")
        shell("ip link set lo up")
        # A bridge would otherwise change its address as ports are added.
        shell("ip link add switch address 02:00:00:00:00:01 up type bridge")
        for service in services:
            shell(f"ip address add {self.hosts[service]}/24 dev switch")
        for port, node in enumerate(nodes):
            shell(f"ip netns add {node}")
            shell(f"ip link add port{port} master switch up type veth peer name wire netns {node}")
            shell(f"ip -n {node} address add {self.hosts[node]}/24 dev wire")
            shell(f"ip -n {node} link set wire up")
            shell(f"ip -n {node} link set lo up")

    @staticmethod
    def on(node: str) -> list[str]:
        """What a command starts with that is to run there. It keeps its process id."""
        return ["ip", "netns", "exec", node]

    @contextmanager
    def deaf(self, node: str, *others: str, mute: bool = False) -> Iterator[None]:
        """Drops all that reaches `node` from the others, and if `mute` all that it sends to them."""
        hosts = ", ".join(self.hosts[other] for other in others)
        hooks = {"input": "saddr", "output": "daddr"} if mute else {"input": "saddr"}
        chains = "".join(
            f"chain {hook}s {{ type filter hook {hook} priority 0; ip {field} {{ {hosts} }} drop; }}\n"
            for hook, field in hooks.items()
        )
        shell(f"ip netns exec {node} nft -f -", f"table ip cut {{\n{chains}}}\n")
        yield
        shell(f"ip netns exec {node} nft delete table ip cut")
