"""`recause.fit` against implicit's ALS, each from a DataFrame of clicks to a model, at 150,000 clicks.

ALS's best is picked on the test rows. ReCRec's settings come from its own search, which never sees them. A single
fit is then timed with the fewest epochs that reach ALS's best NDCG@5, and with all that `fit` uses.
"""

from statistics import median

import recause
from benchmarks import peers
from benchmarks.logs import SMALL, Case
from benchmarks.measure import show_ratio, timed

TARGETS = {"recrec-i": 5, "recrec-f": 2}


def compare(title, case, grid, targets, repeats):
    clicks, eight = case.clicks, peers.als_grid(case, peers.EIGHT_POINTS)
    goal, peers_seconds, settings = peers.best(eight + peers.als_grid(case, grid))
    if repeats > 1:
        peers_seconds = timed(lambda: peers.fit_als(clicks, settings), repeats)[1]
    print(f"\n{title}: {len(clicks):,} clicks. ALS's best NDCG@5 is {goal:.3f}, with {settings}", flush=True)

    searched, seconds = timed(lambda: recause.fit(clicks), min(repeats, 3))
    ours, theirs = case.ndcg(searched.score(case.test)), peers.best(eight)[0]
    note = f"NDCG@5 {ours:.3f} against {theirs:.3f}: {'met' if ours > theirs else 'MISSED'}"
    grids = [eight] if repeats == 1 else [peers.als_grid(case, peers.EIGHT_POINTS) for _ in range(3)]
    grid_seconds = median(sum(trial.seconds for trial in grid) for grid in grids)
    show_ratio("fit with its search", seconds, "8-point grid", grid_seconds, 2, note)
    for name, target in targets.items():

        def fit(epochs, name=name):
            model, seconds = timed(
                lambda: recause.fit(clicks, **searched.settings | {"model": name, "epochs": epochs}), repeats
            )
            return case.ndcg(model.score(case.test)), seconds

        most = searched.settings["epochs"]
        for epochs in [*range(4, most, 2), *range(most, 4 * most, 8)]:
            quality, seconds = fit(epochs)
            if quality >= goal:
                note = (
                    f"{quality:.3f} after {epochs} epochs; "
                    + "{:.3f} in {:.3g} s after ".format(*fit(most))
                    + str(most)
                )
                show_ratio(f"One {name} fit", seconds, "ALS", peers_seconds, target, note)
                break
        else:
            print(f"One {name} fit: MISSED, as it ends at {quality:.3f}")
    return searched


def main():
    for title, world in SMALL.items():
        compare(title, Case.generated(world), peers.WIDE, TARGETS, repeats=5)
    for name in ("coat", "kuairand"):
        if case := Case.published(name):
            compare(name, case, peers.WIDE, TARGETS, repeats=5)
