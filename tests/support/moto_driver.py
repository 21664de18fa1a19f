"""Runs in moto's Python: its server, with some of EC2's quotas, of which moto has none."""

from moto.server import main
from moto.servicequotas.models import ServiceQuotasBackend

# On-Demand Standard, Spot G and VT, and On-Demand P.
QUOTAS = {"L-1216C47A": 4.0, "L-3819A6DF": 2.0, "L-417A185B": 1000.0}
motos_own = ServiceQuotasBackend.get_service_quota


def get_service_quota(backend, service_code, quota_code):
    if service_code == "ec2" and quota_code in QUOTAS:
        return {"ServiceCode": service_code, "QuotaCode": quota_code, "Value": QUOTAS[quota_code]}
    return motos_own(backend, service_code, quota_code)


ServiceQuotasBackend.get_service_quota = get_service_quota
main()
