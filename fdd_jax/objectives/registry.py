"""Every method that `method=` can name. It imports none of them, so that a config is checked at once."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Method(NamedTuple):
    """One row of the registry.

    Attributes:
        summary: Its line in docs/methods.md.
        factory: `module:function` in this package, which returns its `Objective`. A parameter of that
            function is the config key of the same name or, if there is none, `arguments.NAME`.
        given: Values of parameters that the name itself fixes.
        defaults: Config values that it needs, unless a file or the user gives others.
        needs_classes: Whether it has no meaning for regression.
    """

    summary: str
    factory: str | None = None
    given: Mapping[str, Any] = {}
    defaults: Mapping[str, Any] = {}
    needs_classes: bool = False


def _estimator(name: str, summary: str) -> dict[str, Method]:
    return {name: Method(summary, "fdd:fdd", {"estimator": name})}


METHODS = {
    **_estimator("kl", "f-DD with KL (Wang and Mao 2024)"),
    **_estimator("reverse_kl", "f-DD with KL in the other direction"),
    **_estimator("chi2", "f-DD with Pearson's χ²"),
    "jeffreys": Method("f-DD with KL in both directions, from a mirrored critic", "fdd:jeffreys"),
    "jeffreys_shared": Method(
        "The paper's Jeffreys-DD, which needs unequal γ", "fdd:jeffreys_shared", {}, {"gammas": (0.55, 0.01)}
    ),
    "localised": Method(
        "`jeffreys`, with a critic that must fit the source nearly as well as the classifier",
        "localised:localised",
        {},
        {"gammas": (0.5, 0.5)},
    ),
    **_estimator("opt_kl", "f-DD with KL, at the critic's best scale"),
    **_estimator("opt_chi2", "f-DD with χ², at the critic's best scale"),
    **_estimator("fdal_pearson", "f-DAL with χ² (Acuna et al. 2021)"),
    **_estimator("fdal_js", "f-DAL with Jensen-Shannon"),
    "dann": Method("A domain classifier (Ganin et al. 2016)", "dann:dann"),
    "cdan": Method(
        "A domain classifier of features times predictions (Long et al. 2018)",
        "cdan:cdan",
        needs_classes=True,
    ),
    "mdd": Method("Margin disparity (Zhang et al. 2019)", "mdd:mdd", needs_classes=True),
    "coral": Method("Deep CORAL: matching covariances (Sun and Saenko 2016)", "coral:coral"),
    "mmd": Method("DAN: maximum mean discrepancy over several kernels (Long et al. 2015)", "mmd:mmd"),
    "mcc": Method("Minimum class confusion on the target (Jin et al. 2020)", "mcc:mcc", needs_classes=True),
    "gaussian_kl": Method("KL between Gaussian features (Nguyen et al. 2022)", "gaussian_kl:gaussian_kl"),
    "source_only": Method("No adaptation: training never looks at the target"),
    "gapboost": Method(
        "Boosting with a few target labels (Wang et al. 2019), by its own solver", needs_classes=True
    ),
}
