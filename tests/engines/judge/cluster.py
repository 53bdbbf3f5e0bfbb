"""Checks across nodes. Each parser sees one node, so a real launch would hang or crash on these."""

from typing import NamedTuple

from .case import GPUS_PER_NODE
from .verdict import refusal


class Node(NamedTuple):
    node_count: int
    rank: int
    worker_count: int  # On this node.
    world_size: int  # The workers that it expects on all nodes.
    meets_at: object


def count_gpus(nodes):
    """The GPUs that these nodes use together. Raises a refusal if they would not form a server."""
    head = nodes[0]
    if any(node.node_count > 1 for node in nodes):
        counts, ranks = [node.node_count for node in nodes], [node.rank for node in nodes]
        if set(counts) != {len(nodes)}:
            raise refusal(f"there are {len(nodes)} nodes, and their --nnodes are {counts}")
        if ranks != list(range(len(nodes))):
            raise refusal(f"the nodes' ranks are {ranks}, and must count up from 0")
        if not head.meets_at or any(node.meets_at != head.meets_at for node in nodes):
            raise refusal(f"the nodes would not meet at {[node.meets_at for node in nodes]}")
    counts = [node.worker_count for node in nodes]
    if max(counts) > GPUS_PER_NODE:
        raise refusal(f"a node would start {max(counts)} workers on its {GPUS_PER_NODE} GPUs")
    for node in nodes:
        if node.world_size != sum(counts):
            raise refusal(f"{sum(counts)} workers start, and a node waits for {node.world_size}")
    return sum(counts)
