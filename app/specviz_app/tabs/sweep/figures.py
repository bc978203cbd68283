"""This module has moved."""

from specviz_app.tabs.sweep.charts import write_chart as write_chart
