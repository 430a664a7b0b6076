"""Model-written notes on four subjects, for clustering to tell apart."""

SUBJECTS = {
    "database": [
        "The orders database runs PostgreSQL 16 with two read replicas.",
        "Database migrations are applied with Alembic before each release.",
        "A nightly job dumps the database to cold storage.",
        "Slow database queries are logged when they take over 200 ms.",
        "The database connection pool is capped at forty connections.",
    ],
    "garden": [
        "The tomatoes in the garden need water every second morning.",
        "Prune the garden roses in late February.",
        "Slugs ate the lettuce in the garden, so we put copper tape around the beds.",
        "The garden compost is turned once a month.",
    ],
    "vuelo": [
        "El vuelo a Lima sale el martes a las nueve.",
        "Para cada vuelo largo, Marta prefiere asiento de pasillo.",
        "El vuelo de regreso hace escala en Bogotá.",
    ],
    "发票": [
        "发票必须在每月五号之前交给财务。",
        "报销差旅费需要原始发票和审批单。",
        "电子发票的抬头要写公司全称。",
    ],
}
RECORDS = [
    {"id": f"{subject}-{number}", "content": content}
    for subject, contents in SUBJECTS.items()
    for number, content in enumerate(contents)
]
