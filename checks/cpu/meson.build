check = {'judge': files('check.cpp'), 'operations': files('operations.cpp'), 'libraries': libraries['hwloc']}
