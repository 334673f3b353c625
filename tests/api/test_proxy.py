"""Behind nginx, which adds TLS and a path prefix, and tells the service of neither."""

import ssl
from urllib.parse import quote

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.dashboard.conftest import CHROMIUM_FLAGS
from tests.harness import ADMIN_KEY, Site, Stream, certify, free_port, listening, ok, sample

NAME = quote("kiln #2")
NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate {certificate};
        ssl_certificate_key {key};
        location /plant/assaycast/ {{ proxy_pass {service}/; proxy_redirect off; proxy_set_header Host $http_host; }}
        location / {{ return 404; }}
    }}
}}
"""


@pytest.fixture(scope="module")
def proxied(program, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("nginx"), free_port()
    certificate, key = certify(folder, "proxy")
    with Site(f"sqlite:///{folder}/assaycast.db", folder) as site:
        service = site.serve("--no-worker")
        Stream(service, name=NAME).post(*(sample(hours, CaO=11.0) for hours in range(5)))
        settings = NGINX.format(port=port, certificate=certificate, key=key, service=str(service.base_url).rstrip("/"))
        (folder / "nginx.conf").write_text(settings)
        with (
            listening([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"], port),
            httpx2.Client(
                base_url=f"https://127.0.0.1:{port}/plant/assaycast/",
                headers=service.headers,
                verify=ssl.create_default_context(cafile=certificate),
                trust_env=False,
            ) as client,
        ):
            yield client


def test_paging_links_lead_to_the_next_page(proxied):
    reply = proxied.get(f"streams/{NAME}/assays?limit=2")
    rows = ok(reply)
    while "next" in reply.links:
        reply = proxied.get(reply.url.join(reply.links["next"]["url"]))
        rows += ok(reply)
    assert len({row["time"] for row in rows}) == len(rows) == 5


@pytest.mark.parametrize("path", ["streams", f"streams/{NAME}/assays"])
def test_a_slash_too_many_redirects_within_the_proxy(proxied, path):
    reply = proxied.get(f"{path}/?_=1", follow_redirects=True)
    assert (reply.status_code, str(reply.url)) == (200, f"{proxied.base_url}{path}?_=1")


def test_the_reference_tries_a_route_and_the_dashboard_shows_a_stream(proxied, program):
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program("chromium"), args=CHROMIUM_FLAGS) as browser,
    ):
        page = browser.new_page(ignore_https_errors=True)
        page.goto(f"{proxied.base_url}docs")
        page.get_by_text("/healthz", exact=True).click(timeout=20_000)
        page.get_by_role("button", name="Try it out").click()
        with page.expect_response(f"{proxied.base_url}healthz") as tried:
            page.get_by_role("button", name="Execute").click()
        assert tried.value.ok

        page.goto(f"{proxied.base_url}#key={ADMIN_KEY}")
        expect(page.get_by_role("link", name="kiln #2").first).to_be_visible(timeout=20_000)
