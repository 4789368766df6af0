MODEL = """
dimensions:
  product:
    description: WORDS
    source: products
    key: [id]
    columns: {id: text, name: {type: text, description: WORDS}}
"""


def test_rewording_a_description_does_not_change_the_model(project):
    project.model(MODEL.replace("WORDS", "What we sell"))
    project.deliver("products/1.csv", "id,name\nP1,Kettle\n")
    project.run("load")
    before, audit = project.star, project.rows("SELECT * FROM dim_audit")

    project.model(MODEL.replace("WORDS", "What we stock"))
    assert project.star.model.dimensions["product"].description.text == "What we stock"
    assert (project.star.version, project.star.model) == (before.version, before.model)
    project.run("load")
    assert project.rows("SELECT * FROM dim_audit") == audit


def test_a_description_is_text(project):
    project.model(MODEL.replace("WORDS", "[a, b]"))
    assert "is not text" in project.run("load", exit_code=2)
