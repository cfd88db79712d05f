-- Revenue by category in euros, while orders are amended and cancelled, products move to other
-- categories, and exchange rates drift. The data here is made up.

CREATE TABLE orders (id bigint PRIMARY KEY, product int, amount numeric(10, 2), currency text,
                     placed timestamptz, changed timestamptz)
  WITH (path = 'orders.csv', time = 'changed', deleted = 'cancelled', max_delay = '1m');

CREATE TABLE products (id int PRIMARY KEY, category text, changed timestamptz)
  WITH (path = 'products.csv', time = 'changed', max_delay = '1m');

CREATE TABLE rates (currency text PRIMARY KEY, euros numeric, changed timestamptz)
  WITH (path = 'rates.csv', time = 'changed', max_delay = '1m');

-- An order counts at the rate of when it was placed, and in the category that its product has now.
CREATE MATERIALIZED VIEW revenue WITH (path = 'out/revenue', format = 'csv') AS
  SELECT coalesce(p.category, 'unknown') AS category, count(*) AS orders, round(sum(o.amount * r.euros), 2) AS euros
  FROM orders o
  LEFT JOIN products p ON p.id = o.product
  JOIN LATERAL (SELECT euros FROM versions(rates) r
                WHERE r.currency = o.currency AND r.changed <= o.placed
                ORDER BY r.changed DESC LIMIT 1) r ON true
  GROUP BY 1;
