"""The checks of `dronelab doctor`. None moves the drone, so they can run beside a lote."""
