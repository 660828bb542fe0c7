"""NetworkX: build a road graph and a dependency graph, and run pure-Python algorithms on them."""

import random
import zlib

import networkx

NODE_COUNT = 2000
Edges = list[tuple[int, int, int]]


def generate_edges(rng: random.Random) -> Edges:
    """Return weighted edges, each from a node to a node with a lower index."""
    return [
        (
            node,
            rng.randrange(max(0, node - 30) if rng.random() < 0.9 else 0, node),
            rng.randint(1, 99),
        )
        for node in range(1, NODE_COUNT)
        for _ in range(rng.randint(1, 5))
    ]


def analyze_roads(edges: Edges, rng: random.Random) -> list[object]:
    graph = networkx.Graph()
    graph.add_weighted_edges_from(edges)
    sources = rng.sample(range(NODE_COUNT), 8)
    centrality = networkx.betweenness_centrality_subset(graph, sources[:4], range(0, NODE_COUNT, 7))
    return [
        [
            sum(networkx.single_source_dijkstra_path_length(graph, source).values())
            for source in sources
        ],
        [
            networkx.bidirectional_dijkstra(graph, source, rng.randrange(NODE_COUNT))[0]
            for source in sources
        ],
        networkx.minimum_spanning_tree(graph).size(weight="weight"),
        round(sum(centrality.values()), 3),
        round(networkx.average_clustering(graph), 6),
        sum(networkx.core_number(graph).values()),
        sorted(networkx.articulation_points(graph)),
        max(networkx.greedy_color(graph).values()),
        networkx.number_connected_components(graph.subgraph(range(0, NODE_COUNT, 2))),
    ]


def analyze_dependencies(edges: Edges, rng: random.Random) -> list[object]:
    graph = networkx.DiGraph()
    graph.add_weighted_edges_from(edges)
    return [
        list(networkx.lexicographical_topological_sort(graph)),
        networkx.dag_longest_path_length(graph),
        [len(networkx.descendants(graph, rng.randrange(NODE_COUNT))) for _ in range(10)],
        networkx.number_strongly_connected_components(graph.reverse()),
        networkx.maximum_flow_value(graph, NODE_COUNT - 1, 0, capacity="weight"),
    ]


def generate_inputs(seed: int) -> tuple[Edges, Edges]:
    rng = random.Random(seed)
    return generate_edges(rng), generate_edges(rng)


def run(inputs: tuple[Edges, Edges]) -> int:
    road_edges, dependency_edges = inputs
    rng = random.Random(2)
    results = [analyze_roads(road_edges, rng), analyze_dependencies(dependency_edges, rng)]
    return zlib.crc32(repr(results).encode())
