"""The Client's methods for SizingService."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

from tileplan._encode import encode
from tileplan._kernel_calls import device_or_default
from tileplan._model_calls import ModelCalls
from tileplan.devices import Device
from tileplan.errors import at_least_one, invalid
from tileplan.models import Deployment, Workload
from tileplan.serving import DeviceOffer, ServingPrediction, ServingRun, Sizing

Offer = str | Device | DeviceOffer
Offers = Offer | Iterable[Offer] | Mapping[str, float | None] | Mapping[Device, float | None]


def _offers(devices: Offers) -> list[DeviceOffer]:
    if isinstance(devices, Mapping):
        return [DeviceOffer(device, price) for device, price in devices.items()]
    listed = [devices] if isinstance(devices, Offer) else devices
    return [each if isinstance(each, DeviceOffer) else DeviceOffer(each) for each in listed]


def _positive(**amounts: float | None) -> dict[str, float | None]:
    """On the wire, a 0 would mean that the amount was not given."""
    for name, amount in amounts.items():
        if amount == 0:
            raise invalid(name, "is 0; set it above 0, or to None")
    return amounts


class SizingCalls(ModelCalls):
    def predict_serving(
        self,
        deployment: Deployment,
        workloads: Workload | Iterable[Workload],
        *,
        runs: Iterable[ServingRun] = (),
        expected_fingerprint: str | None = None,
    ) -> ServingPrediction:
        """One layout's predicted times under each workload. `runs` correct them."""
        request = {
            "deployment": self._deployment(deployment),
            "workloads": [workloads] if isinstance(workloads, Workload) else workloads,
            "runs": runs,
            "expected_fingerprint": expected_fingerprint,
        }
        return cast(ServingPrediction, self._planner.plan("PredictServing", request))

    def size_deployment(
        self,
        deployment: Deployment,
        devices: Offers = (),
        *,
        workload: Workload,
        requests_per_second: float | None = None,
        max_gpu_count: int | None = None,
        max_time_to_first_token_ms: float | None = None,
        max_time_per_output_token_ms: float | None = None,
        runs: Iterable[ServingRun] = (),
        separate_prefill: bool = False,
        expected_fingerprint: str | None = None,
    ) -> Sizing:
        """The cheapest deployments for a load, or the best on `max_gpu_count` GPUs. Never cached.

        `devices` lists them, or maps each to the price of one GPU for an hour. Without any, it is
        the deployment's device.
        """
        fields: dict[str, Any] = self._deployment(deployment)
        offers = _offers(devices)
        if not offers:
            offers = [DeviceOffer(fields.pop("device"))]
        elif deployment.device is None:
            del fields["device"]
        request = {
            "deployment": fields,
            "devices": [
                (device_or_default(offer.device, self._device), offer.price_per_gpu_hour)
                for offer in offers
            ],
            "workload": workload,
            "max_gpu_count": at_least_one("max_gpu_count", max_gpu_count),
            "runs": runs,
            "separate_prefill": separate_prefill,
            "expected_fingerprint": expected_fingerprint,
            **_positive(
                requests_per_second=requests_per_second,
                max_time_to_first_token_ms=max_time_to_first_token_ms,
                max_time_per_output_token_ms=max_time_per_output_token_ms,
            ),
        }
        # The cache watches only one device for each answer.
        reply = self._planner.ask("SizeDeployment", encode("SizeDeployment", request))
        return cast(Sizing, reply[0])
