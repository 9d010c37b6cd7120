bugfixes:
  - Under ``ignore_fqdn true``, host names that differ only in their domain count as one host. Uninstalling no longer
    removes a submit host that the site had listed under another domain.
