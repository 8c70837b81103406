"""Going on without the nodes that do not suit the data."""

from collections.abc import Callable, Collection, Iterable
from inspect import Parameter, signature

from kedro.pipeline import Node

from recause.workflow.lineage import ArtifactVersion

_MOST_NAMED = 4


def without(node: Node, absent: Collection[str]) -> Node | None:
    """The node, given only the inputs that exist. It can spare any but the last of those that it takes as *results."""
    if not any(name in absent for name in node.inputs):
        return node
    kinds = [own.kind for own in signature(node.func).parameters.values()]
    named = kinds.index(Parameter.VAR_POSITIONAL) if Parameter.VAR_POSITIONAL in kinds else len(node.inputs)
    results = [name for name in node.inputs[named:] if name not in absent]
    if not results or any(name in absent for name in node.inputs[:named]):
        return None
    return node._copy(inputs=[*node.inputs[:named], *results])


def notices_of(entries: Iterable[ArtifactVersion], pipeline_of: Callable[[str], str]) -> list[str]:
    """One for each reason, with the models that it cost, or their pipelines if they are many, or else its entries."""
    lost: dict[str, list[str]] = {}
    for own in sorted(entries, key=lambda own: own.entry):
        if own.manifest.left_out:
            lost.setdefault(own.manifest.left_out, []).append(own.entry)
    notices = []
    for reason, names in lost.items():
        subjects = {name.split(".")[1] for name in names if name.count(".") > 1}
        if len(subjects) > _MOST_NAMED:
            subjects = set(map(pipeline_of, names))
        notices.append(f"Left out {', '.join(sorted(subjects or {name.split('.')[1] for name in names}))}: {reason}")
    return notices
