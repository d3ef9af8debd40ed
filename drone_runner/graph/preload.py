"""Imported once by the process that all runs are forked from: everything slow happens here."""

import ctypes
import gc
import os
import pkgutil

import cv2

from drone_core.ros import topics
from drone_core.ros.records import message_class
from drone_perception import estimator
from drone_runner.graph import bag_writer, spin
from drone_runner.graph.child import die_with_parent
from drone_sim import embedded

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3

os.setpgid(0, 0)  # Ctrl-C reaches the runner alone, which then stops its children in order
die_with_parent()
cv2.setNumThreads(0)

# Frames are allocated and freed in every cycle; keep their pages instead of mapping them anew.
ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 << 20)
ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 128 << 20)

for node_class in spin.NODE_CLASSES.values():
    pkgutil.resolve_name(node_class)
for topic in bag_writer.BAG_TOPICS:
    bag_writer.definition(topic.type)
for topic in topics.RECORDED:
    type(message_class(topic.type)).__import_type_support__()
embedded.warm_up()
estimator.warm_up()
gc.freeze()
