"""Generated logs as large as the published ones, in the publishers' formats."""

import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from recause.data.world import WorldConfig, generate_world
from tests.publishers import kuairec_matrix, write_kuairand


def kuairand(folder):
    world = generate_world(WorldConfig(seed=104, users=27_285, items=7583, shown_per_user=52.7, random_per_user=44))
    logged, random = world.log.rows, world.random_rows.rows
    parts = [logged[::2], logged[1::2], random]
    tables = [{"user_id": rows.user, "video_id": rows.item, "is_click": rows.click.astype(int)} for rows in parts]
    shutil.make_archive(folder / "KuaiRand-Pure", "gztar", write_kuairand(folder / "kuairand", tables, 7583))


def yahoo(folder):
    world = generate_world(WorldConfig(seed=105, users=15_400, items=1000, shown_per_user=20.2, random_per_user=10))
    for part, rows in (("train", world.log.rows), ("test", world.random_rows.rows[:54_000])):
        ratings = np.column_stack([rows.user + 1, rows.item + 1, 1 + 4 * rows.click])
        np.savetxt(folder / f"ydata-ymusic-rating-study-v1_0-{part}.txt", ratings, "%d", "\t")


def kuairec(folder):
    """Sessions average 100 rows, about 15 s apart. Tags are skewed, so that many pairs of videos share one."""
    rng, users, videos = np.random.default_rng(106), 7176, 10_728
    tags = [sorted({int(tag) for tag in rng.zipf(1.3, rng.choice([1, 1, 1, 2, 4])) % 31}) for _ in range(videos)]
    pd.DataFrame({"video_id": range(videos), "feat": tags}).to_csv(folder / "item_categories.csv", index=False)
    small = np.unravel_index(np.arange(1411 * 3327), (1411, 3327))
    big = np.sort(rng.integers(users, size=12_530_806)), rng.integers(videos, size=12_530_806)
    for name, (user, video) in (("small", small), ("big", big)):
        gaps = np.where(rng.random(len(user)) < 0.01, 40_000, rng.lognormal(2.7, 0.7, len(user))).cumsum()
        seconds = 1593878903 + gaps - gaps[np.searchsorted(user, user)]
        ratio = rng.lognormal(0.3 * rng.normal(size=users)[user] + 0.4 * rng.normal(size=videos)[video] - 0.3, 0.6)
        table = pa.Table.from_pandas(kuairec_matrix(user, video, seconds, ratio))
        csv.write_csv(table, folder / f"{name}_matrix.csv")


def log(folder):
    """A shop's export: 3 million timed clicks of 100,000 users on 20,000 tagged items. Each user favours three tags."""
    rng, users, items, tags, rows = np.random.default_rng(108), 100_000, 20_000, 200, 3_000_000
    user = np.sort(rng.integers(users, size=rows))
    favoured = rng.integers(tags, size=(users, 3))[user, rng.integers(3, size=rows)]
    tag = np.where(rng.random(rows) < 0.6, favoured, rng.integers(tags, size=rows))
    item = tag + tags * (items // tags * rng.random(rows) ** 3).astype(int)
    names = np.array([f"t{index % tags}|t{rng.integers(tags)}" for index in range(items)])
    gaps = np.where(rng.random(rows) < 0.1, 90_000, rng.lognormal(3, 0.7, rows)).cumsum()
    seconds = (1_700_000_000 + gaps - gaps[np.searchsorted(user, user)]).astype(int)
    csv.write_csv(pa.table({"user": user, "item": item, "time": seconds, "tags": names[item]}), folder / "log.csv")
