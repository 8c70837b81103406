"""Going on without the nodes that do not suit the data."""

from collections.abc import Callable, Collection, Iterable
from inspect import Parameter, signature

from kedro.pipeline import Node

from recause.workflow.lineage import ArtifactVersion

_MOST_NAMED = 4


def without(node: Node, absent: Collection[str]) -> Node | None:
    """Return the node without its `absent` inputs, or None if it cannot run without them.

    Only inputs that it takes as *results can be dropped, and at least one of those must remain.
    """
    if not any(name in absent for name in node.inputs):
        return node
    kinds = [parameter.kind for parameter in signature(node.func).parameters.values()]
    named = kinds.index(Parameter.VAR_POSITIONAL) if Parameter.VAR_POSITIONAL in kinds else len(node.inputs)
    results = [name for name in node.inputs[named:] if name not in absent]
    if not results or any(name in absent for name in node.inputs[:named]):
        return None
    return node._copy(inputs=[*node.inputs[:named], *results])


def notices_of(entries: Iterable[ArtifactVersion], pipeline_of: Callable[[str], str]) -> list[str]:
    """Return one notice for each reason that entries were left out.

    A notice names the models affected, or their pipelines if they are many, or else the entries.
    """
    lost: dict[str, list[str]] = {}
    for artifact in sorted(entries, key=lambda artifact: artifact.entry):
        if artifact.manifest.left_out:
            lost.setdefault(artifact.manifest.left_out, []).append(artifact.entry)
    notices = []
    for reason, names in lost.items():
        subjects = {name.split(".")[1] for name in names if name.count(".") > 1}
        if len(subjects) > _MOST_NAMED:
            subjects = set(map(pipeline_of, names))
        notices.append(f"Left out {', '.join(sorted(subjects or {name.split('.')[1] for name in names}))}: {reason}")
    return notices
