from typing import Literal

from drone_core.settings.section import Section, setting


class EmbeddedSettings(Section):
    """The embedded simulator: its camera, weather and sensor error (as standard deviations)."""

    camera_width: int = setting(320, "Frame width", "px", (64, 4096))
    camera_height: int = setting(213, "Frame height", "px", (48, 4096))
    camera_fov_deg: float = setting(90.0, "Horizontal field of view", "°", (20, 140))
    jpeg_quality: int = setting(65, "Quality of the one encoding that a frame gets", "", (30, 100))
    lighting: Literal["world", "noon", "dusk", "overcast"] = setting(
        "world", "The light; `world` keeps that of the world file"
    )
    traffic: float = setting(0.0, "Vehicles in each lane of the busy roads", "1/km", (0, 60))
    frame_lag_s: float = setting(
        0.0, "How much older a frame is than its pose and stamp", "s", (0, 2)
    )
    noise_scale: float = setting(1.0, "Multiplies every noise level below", "", (0, 10))
    gust: float = setting(0.15, "Push of the wind, which changes over 2 s", "m/s²", (0, 3))
    image_noise: float = setting(2.0, "Noise of each pixel", "grey levels", (0, 30))
    attitude_noise_deg: float = setting(0.05, "Error of roll, pitch and yaw", "°", (0, 5))
    position_noise_m: float = setting(0.01, "Error of position, new each cycle", "m", (0, 10))
    position_drift_m: float = setting(0.0, "Level error that wanders over 20 s", "m", (0, 50))
    distance_error: float = setting(
        0.0, "Share by which odometry overstates level travel; a fixed bias", "", (-0.2, 0.2)
    )
    yaw_drift_deg: float = setting(
        0.0, "Random walk of odometry's yaw, which bends its track", "°/√s", (0, 10)
    )
    drift_scale: float = setting(1.0, "Multiplies the three drifts above", "", (0, 20))
    velocity_noise: float = setting(0.02, "Error of velocity", "m/s", (0, 5))
    gyro_noise: float = setting(0.002, "Error of angular velocity", "rad/s", (0, 1))
    accelerometer_noise: float = setting(0.05, "Error of acceleration", "m/s²", (0, 5))
    cycle_jitter: float = setting(0.02, "Change of a cycle's length, as a share", "", (0, 0.2))
