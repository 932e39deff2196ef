"""python -m angus_oct.pipeline.shipped DATA SPLIT RUN"""

import logging

import fire

from angus_oct.pipeline.shipped.recipe import train_shipped

logging.basicConfig(format="%(asctime)s %(message)s")
logging.getLogger("angus_oct").setLevel(logging.INFO)
fire.Fire(train_shipped, serialize=str)
