"""Running an analysis whose data come in groups."""

from ..._support import checks
from ..._support.safety import about
from ...composition.groups.combination import Combination
from ...composition.groups.result import Groups
from ...composition.groups.unfolding import unfold_groups
from .. import designs, schema
from ..inputs import gather
from ..settings import Analysis
from ..sources import Sources
from .counts import counts_by_group
from .result import GroupsAnalysisResult


def compute(analysis: Analysis, sources: Sources) -> GroupsAnalysisResult:
    """Read the inputs, unfold the groups under each model, and form their mean, differences and trend."""
    seed, inputs = checks.seed_number(analysis.seed), gather(analysis, sources)
    remarks = [*designs.ask_if_in_doubt(inputs.undeclared), *inputs.remarks]
    responses, counts = {}, {}
    for model in inputs.responses:
        with about(f"response {model!r}"):
            responses[model] = inputs.response(model, 0)
        with about("data"):
            counts[model] = counts_by_group(analysis, inputs.events, responses[model], sources)

    groups, combinations, warnings = {}, {}, list(inputs.warnings)
    for model, response in responses.items():
        with about(f"response {model!r}"):
            groups[model] = unfold_groups(response, counts[model], seed, level=analysis.level)
        combinations[model] = _combinations(groups[model], analysis.groups or schema.Groups())
        own = dict.fromkeys([*groups[model].warnings, *response.warnings])
        warnings += [f"{model}: {text}" if len(responses) > 1 else text for text in own]
    return GroupsAnalysisResult(
        analysis=analysis,
        groups=groups,
        combinations=combinations,
        remarks=remarks,
        provenance=sources.provenance(analysis, seed),
        input_files=sources.files,
        warnings=tuple(warnings),
    )


def _combinations(groups: Groups, wanted: schema.Groups) -> list[Combination]:
    with about("groups.pool"):
        found = [groups.pooled(wanted.pool)]
    with about("groups.differences"):
        found += [groups.difference(first, second) for first, second in wanted.differences]
    if wanted.trend is not False:
        with about("groups.trend"):
            found.append(groups.trend(None if wanted.trend is True else wanted.trend))
    return found
