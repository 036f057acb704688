"""Every setting. A flag wins over an ODDWATCH_* variable, and that over the config file."""

import difflib
import re
import zoneinfo
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, get_args

import platformdirs
import pydantic_settings
import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from oddwatch.errors import SettingsError

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)
MAX_UPLOAD_FPS = 120
"""With the limit on duration, this bounds the frames of a clip whose clock is wrong."""


def _nearest(word: str, words: Sequence[str]) -> str:
    return difflib.get_close_matches(word, words, n=1, cutoff=0)[0]


def _camera_name(name: str) -> str:
    # Such a name means only itself in a path, a URL, a topic, a page and a spreadsheet.
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ValueError("use up to 64 letters, digits, '_', '-' and '.', starting with a letter or digit")
    return name


def _model_name(name: str) -> str:
    if not re.fullmatch(r"[^./\\][^/\\]{0,199}", name) or not name.isprintable():
        raise ValueError("give the bundle's file name in the store, with no folder")
    return name.removesuffix(".oddwatch")


_time_zones = cache(lambda: sorted(zoneinfo.available_timezones()))


def _time_zone(name: str) -> str:
    if name not in _time_zones():
        raise ValueError(f'unknown time zone; the nearest is "{_nearest(name, _time_zones())}"')
    return name


def _time_of_day(text: str) -> str:
    if not re.fullmatch(r"([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00", text):
        raise ValueError("give a time on the 24-hour clock, such as 07:30")
    return text.zfill(5)


def _origin(text: str) -> str:
    origin = text.lower().removesuffix("/")
    if not re.fullmatch(r"https?://[^/*@\s]+", origin):
        raise ValueError("give a scheme and a host with no path, such as https://example.org:8443")
    return origin


def _token(token: SecretStr) -> SecretStr:
    text = token.get_secret_value().strip()
    if not re.fullmatch(r"[ -~]+", text):
        raise ValueError("a token travels in a header, so it must be printable ASCII, and not empty")
    return SecretStr(text)


CameraName = Annotated[str, AfterValidator(_camera_name)]
ModelName = Annotated[str, AfterValidator(_model_name)]
CameraUrl = Annotated[str, Field(min_length=1, max_length=2048), AfterValidator(str.strip)]
TimeOfDay = Annotated[str, AfterValidator(_time_of_day)]
Token = Annotated[SecretStr, AfterValidator(_token)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Zone = Annotated[tuple[tuple[Fraction, Fraction], ...], Field(min_length=3, max_length=100)]


class Section(BaseModel):
    """A group of settings in which a typo is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in map(str, values) if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                nearest = _nearest(key, list(cls.model_fields))
                raise ValueError(f'unknown key "{_shown(key)}"; the nearest valid one is "{nearest}"')
        return values


class Period(Section):
    """Hours in which a camera alerts. One that passes midnight belongs to the day on which it starts."""

    days: tuple[Day, ...] = Field(default=DAYS, min_length=1)
    start: TimeOfDay = "00:00"
    end: TimeOfDay = "24:00"

    def holds(self, local: datetime) -> bool:
        clock = f"{local:%H:%M}"
        today, yesterday = DAYS[local.weekday()], DAYS[local.weekday() - 1]
        if self.start < self.end:
            return today in self.days and self.start <= clock < self.end
        return (today in self.days and clock >= self.start) or (yesterday in self.days and clock < self.end)


class CameraSettings(Section):
    url: CameraUrl = Field(repr=False)
    model: ModelName | None = None
    paused: bool = False
    learn: bool = True
    sensitivity: float = Field(default=0.0, ge=-1, le=1)
    ignored_zones: tuple[Zone, ...] = Field(default=(), max_length=32)
    blank_zones: bool = False
    schedule: tuple[Period, ...] = Field(default=(), max_length=64)
    time_zone: Annotated[str, Field(max_length=64), AfterValidator(_time_zone)] | None = None

    def alerts_at(self, unix_s: float) -> bool:
        """Whether the schedule lets the camera alert then. With no time zone, the machine's is meant."""
        if not self.schedule:
            return True
        local = datetime.fromtimestamp(unix_s, zoneinfo.ZoneInfo(self.time_zone) if self.time_zone else None)
        return any(period.holds(local) for period in self.schedule)


class Retention(Section):
    days: float = Field(default=14, gt=0, le=36_500)
    gigabytes: float = Field(default=10, gt=0)


class Uploads(Section):
    max_bytes: int = Field(default=2_000_000_000, gt=0)
    max_pixels: int = Field(default=4096 * 2304, gt=0)
    max_duration_s: float = Field(default=3600, gt=0)
    queue: int = Field(default=4, gt=0)

    @property
    def limits(self) -> tuple[int, float, int]:
        """Of one clip: the pixels of a picture, the seconds and the frames."""
        return self.max_pixels, self.max_duration_s, round(self.max_duration_s * MAX_UPLOAD_FPS)


class Learning(Section):
    enabled: bool = True
    preset: Literal["default", "lite"] | None = None
    first_s: float = Field(default=300, ge=30)
    sample_s: float = Field(default=1800, le=14_400)
    gigabytes: float = Field(default=1, ge=0.001)

    @model_validator(mode="after")
    def _sample_has_room(self) -> "Learning":
        if self.sample_s < 3 * self.first_s:
            raise ValueError("sample_s must be at least three times first_s, to hold a day and a night")
        return self


class Live(Section):
    max_lag_s: float = Field(default=2, ge=0.1, le=60)
    offline_after_s: float = Field(default=15, gt=0)


def _spell_out(entry: Any) -> Any:
    return {"url": entry} if isinstance(entry, str) else entry


def _web_url(url: str) -> str:
    if not re.fullmatch(r"(?i)https?://[^/\s]+\S*", url.strip()):
        raise ValueError("give a URL that starts with http:// or https://")
    return url.strip()


def _topic(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+(/[\w.-]+)*/?", text):
        raise ValueError("use letters, digits, '_', '-' and '.', with '/' between levels")
    return text.removesuffix("/")


def _host(text: str) -> str:
    if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|([0-9a-fA-F]*:){2,7}[0-9a-fA-F]*", text):
        raise ValueError("give a host name or an address alone, with no scheme or port")
    return text


def _cluster_address(text: str) -> str:
    found = re.fullmatch(r"([\w-]{1,63}(?:\.[\w-]{1,63})*|\[[0-9a-fA-F:]+\]):([0-9]{1,5})", text.strip())
    if not found or int(found[2]) > 65535:
        raise ValueError("give the head's host and port, with no scheme, such as 10.0.0.5:6379")
    return found[0]


Topic = Annotated[str, AfterValidator(_topic)]


class MqttSettings(Section):
    host: Annotated[str, AfterValidator(_host)]
    port: int | None = Field(default=None, ge=1, le=65535)
    username: str | None = None
    password: SecretStr | None = None
    tls: bool = False
    ca_file: UserPath | None = None
    topic: Topic = "oddwatch"
    discovery: bool = True
    discovery_topic: Topic = "homeassistant"

    @model_validator(mode="after")
    def _authority_needs_tls(self) -> "MqttSettings":
        if self.ca_file and not self.tls:
            raise ValueError('ca_file has no effect without "tls: true"')
        return self


class ReceiverSettings(Section):
    cameras: tuple[CameraName, ...] = ()
    notices: bool = True

    @property
    def kinds(self) -> tuple[str, ...]:
        """Of the events that it gets. Empty means all."""
        return () if self.notices else ("anomaly",)


class WebhookSettings(ReceiverSettings):
    url: Annotated[SecretStr, AfterValidator(lambda url: SecretStr(_web_url(url.get_secret_value())))]
    secret: SecretStr = Field(min_length=16)
    cooldown_s: float = Field(default=0, ge=0, le=86_400)


class AppriseSettings(ReceiverSettings):
    url: SecretStr
    cooldown_s: float = Field(default=60, ge=0, le=86_400)


class Alerts(Section):
    dashboard_url: Annotated[str, AfterValidator(_origin)] | None = None
    mqtt: MqttSettings | None = None
    webhooks: dict[CameraName, WebhookSettings] = Field(default_factory=dict)
    apprise: dict[CameraName, Annotated[AppriseSettings, BeforeValidator(_spell_out)]] = Field(
        default_factory=dict
    )


class Settings(BaseSettings, Section):
    model_config = SettingsConfigDict(
        env_prefix="ODDWATCH_", env_nested_delimiter="__", env_ignore_empty=True
    )

    config: UserPath | None = None
    host: str = "127.0.0.1"
    port: int = Field(default=8420, ge=0, le=65535)
    data: UserPath = Field(default_factory=lambda: platformdirs.user_data_path("oddwatch"))
    models: UserPath | None = None
    weights: UserPath | None = None
    device: str = "auto"
    ray: Annotated[str, AfterValidator(_cluster_address)] | None = None
    token: Token | None = None
    read_token: Token | None = None
    allowed_origins: tuple[Annotated[str, AfterValidator(_origin)], ...] = ()
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    cameras: dict[CameraName, Annotated[CameraSettings, BeforeValidator(_spell_out)]] = {}
    alerts: Alerts = Alerts()
    learning: Learning = Learning()
    live: Live = Live()
    retention: Retention = Retention()
    uploads: Uploads = Uploads()

    def __init__(self, **flags: Any) -> None:
        """Flags that are None were not given."""
        try:
            super().__init__(**{name: value for name, value in flags.items() if value is not None})
        except ValidationError as error:
            raise SettingsError(f"settings: {explain(error.errors())}") from None
        except pydantic_settings.SettingsError as error:
            raise SettingsError(f"settings: {error}; a variable gives a list or a group as JSON") from None

    @model_validator(mode="after")
    def _tokens_differ(self) -> "Settings":
        if self.token is not None and self.token == self.read_token:
            raise ValueError("read_token is the same as token, so it would not be read-only")
        return self

    @property
    def model_store(self) -> Path:
        checkout = Path("models")
        return self.models or (checkout if checkout.is_dir() else self.data / "models")

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, _ConfigFile(settings_cls, {})


def _shown(key: object) -> str:
    """A key, cut where a slip of the keyboard may have joined a secret value to it."""
    return re.sub(r"(?s)([:=@]).+", r"\1...", repr(str(key))[1:-1])


def explain(errors: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's errors as one line that names the keys and, since they may be secret, no values."""

    def one(error: Mapping[str, Any]) -> str:
        where = ".".join(_shown(part) for part in error["loc"] if part != "[key]")
        what = error["msg"].removeprefix("Value error, ")
        return f"{where}: {what}" if where else what

    return "; ".join(map(one, errors[:5]))


class _TextLoader(yaml.SafeLoader):
    """Leaves types to the settings, since YAML would read 22:00 as 1320 and a camera named "no" as false."""

    yaml_implicit_resolvers: ClassVar = {  # type: ignore[misc]
        first: [(tag, form) for tag, form in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f'"{_shown(key.value)}" is given twice'
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        mapping = super().construct_mapping(node, deep)
        return {key: value for key, value in mapping.items() if value is not None}


class _ConfigFile(pydantic_settings.InitSettingsSource):
    """The YAML file that the flags or variables name."""

    def __call__(self) -> dict[str, Any]:
        path = self.current_state.get("config")
        if path is None:
            return {}
        try:
            values = yaml.load(Path(path).expanduser().read_bytes(), _TextLoader) or {}
        except OSError as error:
            raise SettingsError(f"config file {path}: {error.strerror}") from None
        except yaml.MarkedYAMLError as error:
            # YAML's own message quotes the file, which holds passwords.
            problem = re.sub(r" '[^']{3,}'", "", error.problem or "not valid YAML")
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise SettingsError(f"config file {path}, line {line}: {problem}") from None
        except yaml.YAMLError:
            raise SettingsError(f"config file {path} is not text; save it as UTF-8") from None
        if not isinstance(values, dict):
            raise SettingsError(f'config file {path} must hold keys and values, such as "port: 8420"')
        return {str(key): value for key, value in values.items()}
