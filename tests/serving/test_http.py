import json
from contextlib import ExitStack

import pandas as pd
import pytest
import yaml
from servers import serve

import recause
from recause.serving.mlflow_model import write_mlflow_model

LONG = 9_007_199_254_740_993_001  # 19 digits, which no float holds
TEXT = ["00123", "123", "NA", "1e5", str(LONG), str(LONG + 1), "é", "=1+1"]


def records(table):
    """Ids and ranks must be exact. Scores are sums of float32, whose last digit may differ between processes."""
    return [
        {name: pytest.approx(value, rel=1e-5) if isinstance(value, float) else value for name, value in row.items()}
        for row in table.to_dict("records")
    ]


@pytest.fixture(scope="module")
def models(world, planned):
    """The recommender's users are text and its items whole numbers. The planner's are the other way round."""
    rows = world.log.rows.query("click and user < 80")
    names = TEXT + [f"n{index}" for index in range(len(TEXT), 300)]
    log = pd.DataFrame({"who": [names[user] for user in rows.user], "what": LONG + rows.item.to_numpy("int64")})
    settings = {"dimension": 8, "regularization": 0.2}
    ids = {"users": pd.DataFrame({"id": range(LONG, LONG + 600)}), "items": pd.DataFrame({"id": names})}
    return {
        "recommender": recause.fit(log, user="who", item="what", **settings),
        "planner": type(planned[0])(**dict(planned[0]) | ids),
    }


@pytest.fixture(scope="module")
def folders(models, tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    for name, model in models.items():
        write_mlflow_model(model, root / name)
    return {name: root / name for name in models}


@pytest.fixture(scope="module")
def servers(folders):
    with ExitStack() as stack:
        started = {name: stack.enter_context(serve(folder)) for name, folder in folders.items()}
        yield {name: server.wait() for name, server in started.items()}


@pytest.mark.parametrize("name", ["recommender", "planner"])
def test_the_folder_has_no_pickle_and_its_own_example_is_answered(folders, servers, name):
    assert not [path for path in folders[name].rglob("*") if path.suffix in (".pkl", ".pickle", ".pt")]
    requirements = (folders[name] / "requirements.txt").read_text()
    assert "torch==" in requirements
    assert not any(unwanted in requirements for unwanted in ("+", "kedro", "recause"))
    example = json.loads((folders[name] / "serving_input_example.json").read_text())
    assert servers[name].post(json=example).json()["predictions"]


def test_recommendations_are_the_apis(models, servers):
    server, model = servers["recommender"], models["recommender"]
    users = [user for user in TEXT if user in set(model.users.id)]
    assert len(users) >= 6
    for params in ({}, {"k": 3, "include_seen": True}):
        expected = records(model.recommend(users, **params))
        assert server.ask([{"user": user} for user in users], **params) == expected
    table = server.post(data="user\n00123\n123\n", headers={"Content-Type": "text/csv"}).json()["predictions"]
    assert table == records(model.recommend(["00123", "123"]))


def test_histories_and_lists_go_by_row(models, servers):
    model = models["recommender"]
    items = model.items.id.tolist()
    rows = [
        {"user": "new", "history": items[:5]},
        {"user": "unknown"},
        {"user": "n9", "allow": items[:30], "block": items[:10]},
        {"user": "n10", "allow": []},
        {"user": "n11", "block": [str(item) for item in items[::2]]},
    ]
    expected = pd.concat(
        [
            model.recommend(["new", "unknown"], 3, history=pd.DataFrame({"who": "new", "what": items[:5]}), by="click"),
            model.recommend("n9", 3, allow=items[:30], block=items[:10], by="click"),
            model.recommend("n11", 3, block=items[::2], by="click"),
        ]
    )
    assert set(expected.basis) == {"history", "fallback", "fitted"}
    assert servers["recommender"].ask(rows, k=3, by="click") == records(expected)


def test_the_other_tasks_are_the_apis(models, servers, folders):
    server, model = servers["recommender"], models["recommender"]
    pairs = pd.DataFrame({"who": ["00123", "123"], "what": model.items.id[:2]})
    rows = pairs.set_axis(["user", "item"], axis=1).to_dict("records")
    assert [row["score"] for row in server.ask(rows, task="score")] == pytest.approx(model.score(pairs), rel=1e-5)
    explained, similar = model.explain(pairs), model.similar_items(pairs.what, 2)
    assert server.ask(rows, task="explain") == records(explained)
    assert server.ask(rows, task="similar_items", k=2) == records(similar)
    declared = json.loads(yaml.safe_load((folders["recommender"] / "MLmodel").read_text())["signature"]["outputs"])
    assert {column["name"] for column in declared} == {*explained, *similar, "by", "reason"}


def test_similar_items_obey_lists(models, servers):
    item = int(models["recommender"].items.id[0])
    first, second = (row["similar"] for row in servers["recommender"].ask([{"item": item}], task="similar_items", k=2))
    rows = [{"item": item, "block": [first]}, {"item": item, "allow": [second]}]
    assert [row["similar"] for row in servers["recommender"].ask(rows, task="similar_items", k=1)] == [second] * 2


def test_no_answer_shows_another_users_id(models, servers):
    rows = [{"user": "stranger", "item": int(models["recommender"].items.id[0])}]
    response = servers["recommender"].post(json={"dataframe_records": rows, "params": {"task": "score"}})
    assert response.json()["message"].endswith("knows no user ['stranger'] (1 unknown in all).")


def test_a_session_is_the_apis(models, servers):
    session = models["planner"].start(LONG + 5, repeats=True)
    while not session.over:
        row = {"items": session.items, "rewards": [int(reward) for reward in session.rewards]}
        answers = servers["planner"].ask([{"user": LONG + 5, **row}, {"user": str(LONG + 5), **row}], repeats=True)
        assert answers == [{"user": LONG + 5, "item": session.next_item(), "step": len(session.items) + 1}] * 2
        session.report(len(session.items) % 3)
    [answer] = servers["planner"].ask([{"user": LONG, "items": TEXT, "rewards": [0.5] * 8}])
    assert [answer["item"]] == models["planner"].next_items([LONG], [TEXT], [[0.5] * 8])


@pytest.mark.parametrize(
    ("name", "rows", "params", "cause"),
    [
        ("recommender", [{"who": "123"}], {}, "misplaced fields ['who']"),
        ("recommender", [{"user": "123", "Block": [LONG]}], {}, "misplaced fields ['Block']"),
        ("recommender", [{"user": "123"}], {"block": [LONG]}, "misplaced fields ['block']"),
        ("recommender", [{"user": "123", "item": LONG, "block": [LONG]}], {"task": "score"}, "does not take block"),
        ("recommender", [{"user": "x" * 200_000}], {"k": 1000}, "over 4,096 characters"),
        ("recommender", [{"user": None}], {}, "Each user must be text"),
        ("recommender", [{"user": "123"}], {"k": 0}, "k must be a whole number from 1 up"),
        ("recommender", [{"user": "123"}], {"k": "ten"}, "'k'"),
        ("recommender", [{"user": "123"}], {"k": 2.5}, "'k'"),
        ("recommender", [{"user": "123"}] * 10_001, {}, "from 1 to 10,000 rows"),
        ("recommender", [{"user": "123"}] * 10_000, {"k": 150}, "Rows x k"),
        ("recommender", [{"user": "123"}], {"by": "luck"}, "by must be"),
        ("recommender", [{"user": "123"}], {"task": "similar"}, "Did you mean 'similar_items'?"),
        ("recommender", [{"user": "123"}], {"task": "score"}, "needs the column 'item'"),
        ("recommender", [{"user": "123", "item": 7}], {"task": "explain"}, "no item [7]"),
        ("recommender", [{"item": 10**30}], {"task": "similar_items"}, "no item"),
        ("recommender", [{"user": "new", "history": ["seven"]}], {}, "Each item must be a whole number"),
        ("recommender", [{"user": "new", "block": {"a": 1}}], {}, "Column 'block' must hold a list"),
        ("recommender", [{"user": "new", "history": [LONG]}] * 2, {}, "each user once"),
        ("recommender", [], {}, "needs the column 'user'"),
        ("planner", [{"items": []}], {}, "missing inputs ['user']"),
        ("planner", [{"user": 1.5}], {}, "Each user must be a whole number, not 1.5"),
        ("planner", [{"user": float(LONG)}], {}, "Each user must be a whole number"),
        ("planner", [{"user": True}], {}, "Each user must be a whole number"),
        ("planner", [{"user": 10**30}], {}, "knows no user"),
        ("planner", [{"user": LONG, "items": ["0123"], "rewards": [1]}], {}, "knows no item ['0123']"),
        ("planner", [{"user": LONG, "items": "123", "rewards": [1]}], {}, "Column 'items' must hold a list"),
        ("planner", [{"user": LONG, "items": ["123"]}], {}, "Each item needs one reward"),
        ("planner", [{"user": LONG, "items": ["123"], "rewards": ["good"]}], {}, "A reward must be a number"),
        ("planner", [{"user": LONG, "items": ["123"], "rewards": [None]}], {}, "A reward must be a number"),
        ("planner", [{"user": LONG, "items": ["123"] * 12, "rewards": [1] * 12}], {}, "session is over"),
        ("planner", [{"user": LONG}] * 1001, {}, "from 1 to 1,000 rows"),
        ("planner", [{"user": LONG}], {"repeats": "yes"}, "'repeats'"),
    ],
)
def test_a_malformed_request_gets_a_400_that_names_the_cause(servers, name, rows, params, cause):
    response = servers[name].post(json={"dataframe_records": rows, "params": params})
    assert response.status_code == 400
    assert cause in response.json()["message"]
