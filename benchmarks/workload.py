"""The retail workload: three deliveries for the star in lateetl.yaml.

1_initial  all sales so far; 2% of customers and 1% of products have not arrived, and 0.5% of
           sales name a store that never will
2_daily    1% new sales, 0.1% corrections of old ones, 1% of customers change
3_late     the missing customers and products, and a back-dated change for 0.1% of customers
"""

from dataclasses import dataclass

import yaml

from benchmarks.harness import HERE, Delivery, Model

ANSWERS = """
    SELECT count(*), sum(amount), sum(amount) FILTER (tier = 'gold')
    FROM fact_sales JOIN dim_customer USING (customer_key)
"""


def retail_model() -> Model:
    model: Model = yaml.safe_load((HERE / "lateetl.yaml").read_text())
    return model


@dataclass(frozen=True)
class Retail:
    size: int
    seed: int = 0
    format: str = "parquet"

    @property
    def initial(self) -> Delivery:
        return self._files(
            "1_initial",
            customers=self._history(f"NOT {self._late_customer}"),
            products=self._products(f"NOT {self._late_product}"),
            stores="SELECT 'S' || i AS store_id, 'Region ' || i % 12 AS region FROM range(1000) t(i)",
            sales=self._sales(0, self.size),
        )

    @property
    def daily(self) -> Delivery:
        changing = f"NOT {self._late_customer} AND {self._pick('daily', 100)} = 0"
        new = self._sales(self.size, self.size + self.size // 100)
        corrected = self._sales(0, self.size, f"{self._pick('correct', 1000)} = 0", corrected=True)
        return self._files(
            "2_daily",
            customers=self._customers(changing, "2", "TIMESTAMP '2026-01-01'"),
            sales=f"{new} UNION ALL {corrected}",
        )

    @property
    def late(self) -> Delivery:
        rewritten = f"NOT {self._late_customer} AND {self._pick('rewrite', 1000)} = 0"
        back_dated = f"TIMESTAMP '2025-01-01 12:00' + to_days({self._pick('back', 365)}::INT)"
        changes = self._customers(rewritten, "3", back_dated)
        return self._files(
            "3_late",
            customers=f"{self._history(self._late_customer)} UNION ALL {changes}",
            products=self._products(self._late_product),
        )

    @property
    def _customer_count(self) -> int:
        return max(self.size // 10, 100)

    @property
    def _product_count(self) -> int:
        return max(self.size // 100, 100)

    @property
    def _late_customer(self) -> str:
        return f"({self._pick('late', 50)} = 0)"

    @property
    def _late_product(self) -> str:
        return f"({self._pick('late', 100)} = 0)"

    def _files(self, delivery: str, **sources: str) -> Delivery:
        return {f"{source}/{delivery}.{self.format}": rows for source, rows in sources.items()}

    def _pick(self, salt: str, below: int, of: str = "i") -> str:
        return f"(hash({of} || '/{salt}/{self.seed}') % {below})::BIGINT"

    def _customers(self, where: str, salt: str, changed_at: str) -> str:
        return f"""
            SELECT 'C' || lpad(i::VARCHAR, 9, '0') AS customer_id, 'Customer ' || i AS name,
                   ['bronze', 'silver', 'gold', 'platinum'][1 + {self._pick("tier" + salt, 4)}] AS tier,
                   'City ' || {self._pick("city" + salt, 500)} AS city, {changed_at} AS changed_at
            FROM range({self._customer_count}) t(i) WHERE {where}"""

    def _history(self, where: str) -> str:
        first = self._customers(where, "0", "TIMESTAMP '2024-01-01'")
        moved = f"TIMESTAMP '2025-01-01' + to_days({self._pick('day', 365)}::INT)"
        second = self._customers(f"{where} AND {self._pick('moves', 2)} = 0", "1", moved)
        return f"{first} UNION ALL {second}"

    def _products(self, where: str) -> str:
        return f"""
            SELECT 'P' || i AS product_id, 'Product ' || i AS name,
                   'Category ' || {self._pick("category", 40)} AS category
            FROM range({self._product_count}) t(i) WHERE {where}"""

    def _sales(self, start: int, stop: int, where: str = "true", corrected: bool = False) -> str:
        sold_at = f"TIMESTAMP '2025-01-01' + to_seconds((i // 4 * 4) * 31536000 // {self.size})"
        updated_at = "TIMESTAMP '2026-02-01'" if corrected else sold_at
        customer = self._pick("customer", self._customer_count, "(i // 4)")
        return f"""
            SELECT i // 4 AS order_id, (i % 4 + 1)::INT AS line,
                   'C' || lpad({customer}::VARCHAR, 9, '0') AS customer_id,
                   'P' || {self._pick("product", self._product_count)} AS product_id,
                   'S' || {self._pick("store", 1005, "(i // 4)")} AS store_id,
                   {sold_at} AS sold_at, {updated_at} AS updated_at,
                   (1 + {self._pick("quantity", 9)})::INT AS quantity,
                   ((100 + {self._pick(f"amount{corrected}", 20000)}) / 100)::DECIMAL(12, 2) AS amount
            FROM range({start}, {stop}) t(i) WHERE {where}"""
