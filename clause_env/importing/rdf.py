"""N-Triples and Turtle. Labels become names, other labels aliases, and literals nodes of their own."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, parse

from clause_env.errors import ClauseError
from clause_env.files import read_text
from clause_env.graph.build import GraphSource
from clause_env.graph.details import NodeDetails

FORMATS = {".nt": RdfFormat.N_TRIPLES, ".ttl": RdfFormat.TURTLE}
# The best source of a name comes first.
_LABELS = (
    "http://www.w3.org/2004/02/skos/core#prefLabel",
    "http://www.w3.org/2000/01/rdf-schema#label",
    "http://schema.org/name",
    "https://schema.org/name",
    "http://xmlns.com/foaf/0.1/name",
    "http://www.w3.org/2004/02/skos/core#altLabel",
    "http://www.w3.org/2004/02/skos/core#hiddenLabel",
    "http://schema.org/alternateName",
    "https://schema.org/alternateName",
)


def read_rdf(path: Path) -> GraphSource:
    labels: defaultdict[object, list[tuple[bool, int, str]]] = defaultdict(list)
    nodes: dict[object, int] = {}
    predicates: dict[object, int] = {}
    triples = []
    try:
        for head, predicate, tail, _ in parse(read_text(path), FORMATS[path.suffix.lower()], base_iri="file:///"):
            if isinstance(tail, Literal) and predicate.value in _LABELS:
                foreign = not (tail.language or "en").startswith("en")
                labels[head].append((foreign, _LABELS.index(predicate.value), tail.value))
                continue
            # A literal is the same node whatever its type or language.
            ends = [
                nodes.setdefault(term, len(nodes)) for term in (head, tail.value if isinstance(tail, Literal) else tail)
            ]
            triples.append((ends[0], predicates.setdefault(predicate, len(predicates)), ends[1]))
    except SyntaxError as error:
        raise ClauseError(f"{path}, line {error.lineno}: {error.msg}") from error

    def name(term: object) -> str:
        if term in labels:
            return min(labels[term])[2]
        # The parser names anonymous nodes at random.
        return f"_:{nodes[term]}" if isinstance(term, BlankNode) else _local_name(term)

    def details(term: object) -> NodeDetails:
        iri = term.value if isinstance(term, NamedNode) else None
        others = {label for _, _, label in labels.get(term, ())} | ({_local_name(term)} if iri else set())
        return NodeDetails(iri, sorted(others - {name(term)}))

    described = {node: details(term) for term, node in nodes.items() if isinstance(term, NamedNode) or term in labels}
    heads, kinds, tails = np.array(triples, np.int64).reshape(-1, 3).T
    return GraphSource(list(map(name, nodes)), list(map(name, predicates)), heads, kinds, tails, described)


def _local_name(term: object) -> str:
    if not isinstance(term, NamedNode):
        return str(term)
    return unquote(re.split("[/#]", term.value.rstrip("/#"))[-1])
