"""What a user can say about how to read a data set."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, field_validator


class DataOptions(BaseModel):
    """Each field is also a command-line flag of the same name."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: str | None = Field(
        None, description="The user,item[,rating[,time]] columns, by name or by position from 1."
    )
    test: str | None = Field(None, description="A separate file of test ratings.")
    users: str | None = Field(None, description="A table of user attributes.")
    items: str | None = Field(None, description="A table of item attributes.")
    attributes: str | None = Field(None, description="The columns of those tables to use.")
    not_rated: str | None = Field(None, description='The codes that mean "not rated".')
    anonymous: str | None = Field(None, description="The user ids that guests share.")
    ids: Literal["auto", "exact"] = Field(
        "auto", description="exact accepts many ids that differ only as 7 and 7.0 do."
    )
    zeros: Literal["auto", "keep", "drop"] = Field(
        "auto", description="Ratings of 0. auto drops them in Book-Crossing only."
    )
    repeats: Literal["last", "first", "mean", "error"] = Field(
        "last", description="Which rating counts when a user rated an item more than once."
    )
    min_item_ratings: int = Field(1, ge=0, description="Leave out items with fewer ratings.")
    min_user_ratings: int = Field(1, ge=0, description="Leave out users with fewer ratings.")
    scale: tuple[FiniteFloat, FiniteFloat] | None = Field(
        None, description="The lowest and the highest possible rating."
    )
    encoding: str | None = Field(
        None, description="The encoding of text that is not Unicode or Western European."
    )
    dates: Literal["day-first", "month-first"] | None = Field(
        None, description="How to read a date such as 01/02/2024."
    )
    sheet: str | None = Field(None, description="The sheet of a workbook that holds the ratings.")

    @field_validator("attributes", "not_rated", "anonymous", mode="before")
    @classmethod
    def _as_text(cls, given: object) -> object:
        values = [given] if isinstance(given, int | float) else given
        return ",".join(map(str, values)) if isinstance(values, list | tuple) else values

    @field_validator("scale", mode="before")
    @classmethod
    def _from_text(cls, scale: object) -> object:
        return scale.split(",") if isinstance(scale, str) else scale

    @field_validator("scale")
    @classmethod
    def _ascends(cls, scale: tuple[float, float] | None) -> tuple[float, float] | None:
        if scale and scale[0] >= scale[1]:
            raise ValueError("the lowest rating must be below the highest")
        return scale


def listed(option: str | None) -> list[str]:
    """The entries of an option that lists them with commas."""
    return [entry.strip() for entry in (option or "").split(",") if entry.strip()]
